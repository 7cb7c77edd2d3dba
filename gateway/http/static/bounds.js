// The bounds on the recall or precision of single options, beside what audits have found.

import { el } from "./dom.js";
import { count, percent, table } from "./figures.js";
import { breakable } from "./names.js";

const MEASURES = {
  recall: "Recall is the share of an option's cases that were answered with it or sent to review.",
  precision: "Precision is the share of the automated answers with an option that were right to have it.",
};

/** `recall` or `precision`, if the alarm is about a bound on one option. */
export const measureOf = (alarm) => Object.keys(MEASURES).find((measure) => alarm?.bound?.startsWith(measure));

export function optionBounds({ option_bounds: bounds, alarm }, warned) {
  if (!bounds.length) return null;
  const rows = bounds.map((bound) => {
    const { measure, option, least, rows: audits, missed, value, interval } = bound;
    const name = [measure === "recall" ? "Recall" : "Precision", " of “", el("bdi", {}, breakable(option)), "”"];
    return [
      [...name, verdict(bound, alarm, warned)],
      percent(least),
      value === null ? "–" : [percent(value), el("small", {}, `${count(audits - missed)} of ${count(audits)}`)],
      interval ? interval.map(percent).join(" to ") : "–",
    ];
  });
  const meanings = [...new Set(bounds.map(({ measure }) => MEASURES[measure]))];
  return el(
    "div",
    { class: "bounds" },
    table(["Bound", "At least", "In audits", "Likely (95%)"], rows),
    el("p", { class: "aside" }, meanings.join(" "), alarm && " These figures are of the whole period."),
  );
}

function verdict(bound, alarm, warned) {
  // A long healthy spell would make a bad run look harmless.
  if (alarm) return bound.broken && el("small", { class: "problem" }, "It raised the alarm.");
  if (!bound.interval) return el("small", {}, "No audit counts for it yet.");
  const [low, high] = bound.interval;
  if (high < bound.least) return el("small", { class: "problem" }, "It is below its bound.");
  const kept = warned ? "Kept in these audits, but see the warning above." : "It is being kept.";
  return el("small", {}, low >= bound.least ? kept : "More audits are needed to tell.");
}
