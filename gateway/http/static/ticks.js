// The answer to a question of tags, while it is put together.

import { el, fill } from "./dom.js";
import { listed } from "./names.js";
import { spoken } from "./naming.js";

/** Stands among the tags for the empty set. It must be ticked, so that a stray Enter can't save that. */
export const NO_TAGS = { name: null, shown: "None of these", probability: null };

export class Ticks {
  #options;
  #names;
  #tally = el("p", { id: "tally", role: "status" });
  #save = el("button", { id: "save", class: "primary", "aria-keyshortcuts": "Enter" }, "Save ");

  /** `toggled` has the names that the reviewer has ticked or unticked since the `suggestion`, in order. */
  constructor(options, suggestion, toggled, onSave) {
    this.#options = options;
    this.#names = new Set(suggestion);
    for (const name of toggled) this.#flip(name);
    this.#save.append(el("kbd", { "aria-hidden": "true" }, "Enter"));
    this.#save.onclick = () => {
      if (this.#names.size) onSave(this.#ticked);
      else fill(this.#tally, el("span", { class: "problem" }, `Tick a tag, or “${NO_TAGS.shown}”.`));
    };
    this.#draw();
  }

  /** What is ticked, which a long list may have out of sight, and the button that saves it. */
  get foot() {
    return el("div", { class: "foot" }, this.#tally, this.#save);
  }

  has({ name }) {
    return this.#names.has(name);
  }

  toggle({ name }) {
    this.#flip(name);
    this.#draw();
  }

  get #ticked() {
    return this.#options.filter((option) => this.has(option));
  }

  #flip(name) {
    if (this.#names.delete(name)) return;
    if (name === NO_TAGS.name) this.#names.clear();
    this.#names.delete(NO_TAGS.name);
    this.#names.add(name);
  }

  #draw() {
    const names = this.#ticked.map(spoken);
    this.#save.ariaDisabled = !this.#names.size;
    if (names.length) fill(this.#tally, `${names.length} ticked: `, el("b", {}, listed(names)));
    else fill(this.#tally, this.has(NO_TAGS) ? "No tag applies." : "Nothing is ticked.");
  }
}
