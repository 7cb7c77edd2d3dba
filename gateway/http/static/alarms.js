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
  const title = el("b", {}, "Alarm for “", el("bdi", {}, breakable(question)), "”", model && ` on ${model}`, ". ");
  return el(
    "div",
    { class: "caution alarm line" },
    el("p", {}, title, reason),
    el("a", { href: "#quality" }, "What to do"),
  );
}
