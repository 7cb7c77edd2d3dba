// Errors, and how they are put beside the field at fault.

import { el } from "./dom.js";

/** Each has a `message`, and one of: a `path` in the request, a draft's `field`, or a `control`. */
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

export function mark(control, message) {
  const note = el("p", { class: "problem", id: `problem-${++count}`, role: "alert" }, message);
  control.closest(".field").append(note);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-describedby", `${control.getAttribute("aria-describedby") ?? ""} ${note.id}`.trim());
}

export function unmark(scope) {
  for (const note of scope.querySelectorAll(".field > .problem")) note.remove();
  for (const control of scope.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-describedby");
  }
}
