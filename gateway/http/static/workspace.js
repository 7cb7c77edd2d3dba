// The editor with its memory: undo, redo, and the requests that the browser keeps.

import { byId, el, fill, isTyping } from "./dom.js";
import { Editor } from "./editor.js";
import { dateAndTime } from "./figures.js";
import { History } from "./history.js";
import { unmark } from "./problems.js";
import { forgetAll, lastRequest, newId, reopen, save, savedRequests } from "./saved.js";

const FORGET = "forget";

export class Workspace {
  editor = new Editor(({ group, removal } = {}) => {
    this.#record(this.#history.present.id ?? newId(), group);
    // The usual Undo is far above the foot of a long form.
    byId("put-back").hidden = !removal;
  });
  #history;
  #onChange;

  /** Opens the last request, or else `first`. */
  constructor(first, onChange) {
    this.#onChange = onChange;
    this.editor.load(first);
    const fresh = { snapshot: this.editor.snapshot() };
    const last = lastRequest();
    this.#history = new History(last && this.#shows(last, fresh) ? last : fresh);
    this.#listSaved();

    byId("undo").onclick = byId("put-back").onclick = () => this.#travel("undo");
    byId("redo").onclick = () => this.#travel("redo");
    byId("saved").onfocus = byId("saved").onblur = () => this.#listSaved();
    byId("saved").onchange = ({ target }) => this.#pick(target.value);
    addEventListener("storage", () => this.#listSaved());
    addEventListener("beforeunload", (event) => byId("unsaved").hidden || event.preventDefault());
    document.addEventListener("keydown", (event) => {
      // A text field has the browser's own undo.
      if (!(event.ctrlKey || event.metaKey) || isTyping(event) || byId("snippet").open) return;
      const direction = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
      if (!direction) return;
      event.preventDefault();
      this.#travel(direction);
    });
  }

  /** Nothing in it is the user's own. */
  get showsPreset() {
    return !this.#history.present.id;
  }

  /** For a preset that turns out not to suit the model, so that no undo leads back to it. */
  replacePreset(request) {
    this.editor.load(request);
    this.#history.present = { snapshot: this.editor.snapshot() };
    this.#changed();
  }

  /** Presets in a row are one step, so that one undo gives back the user's own request. */
  loadPreset(request) {
    this.editor.load(request);
    this.#record(undefined, "preset");
  }

  /** Neither is an edit, so a preset stays a preset. */
  switchTo(view) {
    if (view === this.editor.view) return;
    this.editor.switchTo(view);
    this.#history.present = { ...this.#history.present, snapshot: this.editor.snapshot() };
    this.#save();
  }

  chooseModel(name) {
    this.editor.setField("model", name);
    this.#record(this.#history.present.id, "model");
  }

  useWindows() {
    this.editor.setField("overflow", "windows");
    this.#record(this.#history.present.id ?? newId());
  }

  #record(id, group) {
    this.#history.record({ id, snapshot: this.editor.snapshot() }, group);
    this.#changed();
  }

  #travel(direction) {
    const before = this.#history.present;
    this.#history[direction]();
    if (this.#history.present === before) return;
    unmark(document);
    this.editor.restore(this.#history.present.snapshot);
    if (document.activeElement.matches("body, #put-back")) byId(direction).focus({ preventScroll: true });
    this.#changed();
  }

  #pick(choice) {
    if (choice === FORGET && confirm("Erase all the requests that this browser keeps for this gateway?")) forgetAll();
    const picked = savedRequests().find(({ id }) => id === choice);
    if (picked && this.#shows(reopen(picked), this.#history.present)) this.#record(picked.id, "saved");
    else if (choice) this.#listSaved();
  }

  // A damaged entry must not keep the page from opening.
  #shows(request, otherwise) {
    try {
      this.editor.restore(request.snapshot);
      return true;
    } catch {
      this.editor.restore(otherwise.snapshot);
      return false;
    }
  }

  #changed() {
    byId("put-back").hidden = true;
    // Not `disabled`, which would drop the focus at the last step.
    byId("undo").setAttribute("aria-disabled", !this.#history.canUndo);
    byId("redo").setAttribute("aria-disabled", !this.#history.canRedo);
    this.#save();
    this.#onChange();
  }

  #save() {
    byId("unsaved").hidden = save(this.#history.present, this.editor.title);
    // Reading every entry at each key press would be slow, so the list is renewed when it gets the focus.
    // It keeps its order and its choice until the focus leaves, or the arrow keys would never get past the first.
    const { disabled, value } = byId("saved");
    if (disabled || (value && value !== this.#history.present.id)) this.#listSaved();
  }

  #listSaved() {
    const requests = savedRequests();
    byId("saved").disabled = !requests.length;
    fill(
      byId("saved"),
      el("option", { value: "" }, "My requests"),
      requests.map(({ id, title, time }) => el("option", { value: id }, `${title} (${dateAndTime(time)})`)),
      el("option", { value: FORGET }, "Erase them all…"),
    );
  }
}
