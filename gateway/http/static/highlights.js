// A text with some spans highlighted. Long stretches are folded, so that megabytes draw at once.

import { el } from "./dom.js";

// Of a long stretch: the characters at each end that always show, and how many more a press shows.
const KEPT = 600;
const UNFOLDED_AT_ONCE = 20_000;

/**
 * Each of the `parts`, and the `window`, has `spans` and a `label`. A part also has `classes`. Gives the `nodes`, and
 * the `first` node of each. Labels are drawn by the style sheet, so the text can neither imitate nor contain one.
 */
export function highlighted(text, parts, window) {
  const edges = [window, ...parts].flatMap((one) => one?.spans.flat() ?? []);
  const cuts = [...new Set([0, text.length, ...edges])].sort((one, other) => one - other);
  const first = new Map();

  function wrapped(one, tag, classes, content) {
    const node = el(tag, { class: classes }, content);
    if (!first.has(one)) first.set(one, node);
    return node;
  }

  const nodes = cuts.slice(1).flatMap((end, index) => {
    const start = cuts[index];
    const covers = (one) => one?.spans.some(([from, to]) => from <= start && end <= to);
    const part = parts.find(covers);
    let content = folded(text, start, end);
    if (part) content = [wrapped(part, "mark", part.classes, content)];
    if (!covers(window)) return content;
    const closes = window.spans.some(([, to]) => to === end);
    return wrapped(window, "span", closes ? "window closes" : "window", content);
  });
  for (const [{ label }, node] of first) Object.assign(node, { tabIndex: -1 }).dataset.label = label;
  return { nodes, first };
}

function folded(text, start, end) {
  if (end - start <= 3 * KEPT) return [text.slice(start, end)];
  let from = boundary(text, start + KEPT);
  const to = boundary(text, end - KEPT);
  const unfold = () => {
    const until = Math.min(to, boundary(text, from + UNFOLDED_AT_ONCE));
    const shown = el("span", { tabindex: "-1" }, text.slice(from, until));
    button.before(shown);
    shown.focus({ preventScroll: true });
    if ((from = until) === to) button.remove();
  };
  const button = el("button", { class: "fold", "aria-label": "Show more of the state", onclick: unfold });
  return [text.slice(start, from), button, text.slice(to, end)];
}

// Never between the halves of an emoji.
const boundary = (text, at) => (text.codePointAt(at - 1) > 0xffff ? at + 1 : at);
