// The questions whose automation is off, above the queue.

import { byId, el, fill } from "./dom.js";
import { breakable } from "./names.js";

let shown;

export function showAlarms(alarms) {
  // The same words again would be read out again.
  if (JSON.stringify(alarms) === shown) return;
  shown = JSON.stringify(alarms);
  fill(byId("alarms"), alarms.map(notice));
}

function notice({ question, model, reason }) {
  return el(
    "p",
    { class: "caution alarm" },
    el("b", {}, "Automation is off for “", el("bdi", {}, breakable(question)), "”", model && ` on ${model}`, ". "),
    `${reason} `,
    el("a", { href: "#quality" }, "What to do"),
  );
}
