// The queue's keys. Each control names its own in `aria-keyshortcuts`.

import { byId, isTyping } from "./dom.js";

const SHOWN = { "Control+Z": "Ctrl+Z", ArrowRight: "→" };
// For each button: its letter, and the keys that work where letters are typed into a search too.
const KEYS = { undo: ["U", "Control+Z", "Meta+Z"], skip: ["S", "ArrowRight"] };
// Enter presses these. On a tag it saves, as in a form, unless a search has led there.
const PRESSED_BY_ENTER = "a, summary, button:not([role=checkbox]), .searched > *";

/** With a search on the page, the letters of a name must not undo or skip. */
export function reserveLettersForSearch(reserved) {
  for (const [id, all] of Object.entries(KEYS)) {
    const keys = all.slice(reserved ? 1 : 0);
    byId(id).ariaKeyShortcuts = keys.join(" ");
    byId(id).querySelector("kbd").textContent = SHOWN[keys[0]] ?? keys[0];
  }
}

/** Whether the focus is on something other than the item, such as finishing. A click in a dialog can leave it nowhere. */
export const isElsewhere = () =>
  Boolean(document.activeElement?.closest("[data-no-shortcuts]") ?? document.querySelector("dialog[open]"));

export function pressShortcut(event) {
  if (byId("queue-view").hidden || isTyping(event) || isElsewhere() || event.repeat) return;
  const search = byId("search");
  const character = search && characterOf(event);
  const name = /\p{L}/u.test(character || "") ? undefined : shortcutOf(event);
  const control = name && byId("queue-view").querySelector(`:not([hidden]) > [aria-keyshortcuts~="${name}"]`);
  if (control) {
    event.preventDefault();
    if (control === search) search.focus();
    else control.click();
  } else if (character) {
    // The browser then types it there.
    search.focus();
  }
}

/** What the key types, or begins to. A space presses the button that has the focus. */
function characterOf(event) {
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  return !isCommand && /^(\S|Dead|Process)$/u.test(event.key) && event.key;
}

function shortcutOf({ key, code, altKey, ctrlKey, metaKey, shiftKey, target }) {
  if (altKey) return undefined;
  if (key === "Enter") return !target.matches(PRESSED_BY_ENTER) && key;
  if (key === "+") return !ctrlKey && !metaKey && "Plus";
  // The key's place stands in where the layout has other letters, or digits that need Shift.
  const place = /^(?:Key|Digit)(.)$|^Slash$/.exec(code);
  const name = /^[a-z\d/]$/i.test(key) ? key.toUpperCase() : place && (place[1] ?? "/");
  if (ctrlKey || metaKey) return name && !shiftKey && `${ctrlKey ? "Control" : "Meta"}+${name}`;
  return key === "ArrowRight" && !shiftKey ? key : name;
}
