// Naming an option that the question lacks. It has a field of its own, so that a typo in the search makes none.

import { byId, el, fill } from "./dom.js";
import { listed } from "./names.js";
import { mark, reveal, unmark } from "./problems.js";
import { matching } from "./search.js";

const LONGEST_NAME = 200;
const MOST_SIMILAR = 3;

const tidy = (name) => name.replace(/\s+/g, " ").trim();
// As the gateway compares names. By way of capitals, "ß" is "ss".
const folded = (name) => tidy(name.normalize("NFKC").toUpperCase().toLowerCase());

export const newOption = (name) => ({ label: name, name, shown: name, probability: null, isNew: true });

export const spoken = ({ shown, isNew }) => (isNew ? `${shown} (new)` : shown);

/** Says whether a name was typed and not added, which saving would drop in silence. */
export function remindOfName() {
  const input = byId("new-name");
  if (!input.value.trim()) return false;
  unmark(input.parentNode);
  mark(input, "Add it or cancel, before you save.");
  reveal(input);
  return true;
}

/** `onName` gets one of the `options` or a new one, and says whether it was taken. */
export function namingField(options, { noun, action, onName }) {
  const known = (name) =>
    options.find((one) => one.name === name) ?? options.find((one) => folded(one.name) === folded(name));
  const similar = el("p", { class: "aside", role: "status" });

  function compare() {
    unmark(form);
    const name = tidy(input.value);
    const same = name && known(name);
    const near = name ? matching(options, name).slice(0, MOST_SIMILAR) : [];
    if (same) fill(similar, "“", listed([same.shown]), "” is there already, and will be used.");
    else fill(similar, near.length > 0 && ["Similar: ", ...listed(near.map(({ shown }) => shown))]);
  }

  function show(open) {
    [form.hidden, opener.hidden] = [!open, open];
    input.value = (open && byId("search")?.value) || "";
    compare();
    if (!open) return;
    input.focus();
    form.scrollIntoView({ block: "nearest" });
  }

  function cancel() {
    show(false);
    byId("question").focus({ preventScroll: true });
  }

  function submit() {
    unmark(form);
    const name = tidy(input.value);
    const same = name && known(name);
    const fault = !same && faultOf(name);
    if (fault) mark(input, fault);
    else if (onName(same || newOption(name))) show(false);
  }

  const input = el("input", {
    id: "new-name",
    dir: "auto",
    placeholder: `Name of the new ${noun}`,
    "aria-label": `Name of the new ${noun}`,
    autocomplete: "off",
    autocapitalize: "off",
    oninput: compare,
    onkeydown(event) {
      if (event.isComposing || event.repeat) return;
      if (event.key === "Enter") submit();
      else if (event.key === "Escape") cancel();
    },
  });
  const form = el(
    "div",
    { class: "naming", hidden: true },
    el("div", { class: "field" }, input, similar),
    el(
      "div",
      { class: "line" },
      el("button", { onclick: submit }, action),
      el("button", { onclick: cancel }, "Cancel"),
    ),
  );
  const opener = el(
    "button",
    { id: "add", class: "quiet", "aria-keyshortcuts": "Plus", onclick: () => show(true) },
    `Add a new ${noun} `,
    el("kbd", { "aria-hidden": "true" }, "+"),
  );
  return el("div", {}, opener, form);
}

// The gateway would refuse these, and with them the item's other answers.
function faultOf(name) {
  if (!name) return "Write its name.";
  if ([...name].length > LONGEST_NAME) return `A name has at most ${LONGEST_NAME} characters. Shorten it.`;
  return /\p{C}/u.test(name) && "This has a character that can't be seen. Type the name again.";
}
