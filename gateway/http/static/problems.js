// Errors, and how they are put beside the field at fault.

import { el } from "./dom.js";

/**
 * Each has a `message`, and one of: a `path` in the request, a draft's `field`, or a `control`. One that windows
 * would solve has `needsWindows`.
 */
export class Problems extends Error {
  constructor(list) {
    super(list[0].message);
    this.list = list;
  }
}

/** The candidate whose `path` leads furthest along `wanted`. */
export function nearest(candidates, wanted) {
  let best;
  for (const candidate of candidates) {
    const leads = candidate.path.every((step, index) => sameStep(step, wanted[index]));
    if (leads && candidate.path.length > (best?.path.length ?? -1)) best = candidate;
  }
  return best;
}

// The server cuts long keys short in an error's path.
function sameStep(step, reported) {
  const cut = typeof reported === "string" && /^(.{100,})…$/su.exec(reported);
  return step === reported || (Boolean(cut) && String(step).startsWith(cut[1]));
}

let count = 0;

/** Puts a note in the control's field, where a screen reader finds it too. */
export function describe(control, note) {
  const field = control.closest(".field");
  note.id = `note-${++count}`;
  field.append(note);
  const notes = [...field.querySelectorAll(".problem"), ...field.querySelectorAll(".hint")];
  control.setAttribute("aria-describedby", notes.map(({ id }) => id).join(" "));
}

/** `remedy` is a button that puts it right. */
export function mark(control, message, remedy) {
  describe(control, el("p", { class: "problem", role: "alert" }, message, remedy));
  control.setAttribute("aria-invalid", "true");
  unfold(control);
}

export function unmark(scope) {
  for (const note of scope.querySelectorAll(".field > .problem")) note.remove();
  for (const control of scope.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
}

const unfold = (control) => control.closest("details")?.setAttribute("open", "");

/** Focuses the control, with its notes in view and any caret at `offset`. Nothing is selected, or typing would erase it. */
export function reveal(control, offset) {
  unfold(control);
  control.focus({ preventScroll: true });
  if (offset !== undefined) {
    control.setSelectionRange(offset, offset);
    control.scrollTop = heightOf(control, control.value.slice(0, offset)) - control.clientHeight / 3;
  }
  control.closest(".field")?.scrollIntoView({ block: "nearest" });
}

// Lines wrap, so only the browser can tell how far down an offset is.
function heightOf(textarea, text) {
  const copy = el("textarea", { class: `${textarea.className} ruler` });
  copy.style.width = `${textarea.clientWidth}px`;
  copy.style.padding = getComputedStyle(textarea).padding;
  copy.value = text;
  textarea.after(copy);
  const height = copy.scrollHeight;
  copy.remove();
  return height;
}
