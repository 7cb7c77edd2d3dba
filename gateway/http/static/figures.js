// Numbers, as both pages show them.

import { el } from "./dom.js";
import { breakable, hasLongName } from "./names.js";

const MOST_BARS = 8;

// Rounding must not turn "almost" into "certain".
export function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return `${(share * 100).toFixed(1)}%`;
}

export const count = (number) => number.toLocaleString("en");

export const dateAndTime = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** Takes pairs of a name and a value, and leaves out any that is false. */
export function facts(classes, pairs) {
  const items = pairs.filter(Boolean).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)));
  return el("dl", { class: classes }, items);
}

/** The first cell of each row is its heading. */
export function table(headings, rows) {
  const head = el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)));
  const body = rows.map(([name, ...cells]) =>
    el("tr", {}, el("th", { scope: "row" }, name), cells.map((cell) => el("td", {}, cell))),
  );
  return el("table", {}, el("thead", {}, head), el("tbody", {}, body));
}

/** Each row is a name and a share. A long list that is `sortable` shows its largest shares, and folds the rest. */
export function bars(rows, picked, sortable) {
  const classes = hasLongName(rows.map(([name]) => name)) ? "bars long-names" : "bars";
  const list = (some) => el("ul", { class: classes }, some.map((row) => bar(row, picked.includes(row))));
  if (!sortable || rows.length <= MOST_BARS) return list(rows);
  const sorted = [...rows].sort((one, other) => other[1] - one[1]);
  const rest = sorted.splice(Math.max(MOST_BARS, picked.length));
  if (!rest.length) return list(sorted);
  return [list(sorted), el("details", { class: "more" }, el("summary", {}, `${rest.length} more`), list(rest))];
}

function bar([name, share], best) {
  const filled = el("span", { class: "fill" });
  filled.style.width = `${share * 100}%`;
  return el(
    "li",
    { class: best && "best" },
    el("bdi", { class: "name" }, breakable(name)),
    el("span", { class: "track" }, filled),
    el("span", { class: "share", title: share }, percent(share)),
  );
}
