// What the model saw: a question's prompt, and its canvas with the slots marked.

import { el } from "./dom.js";

// What is open stays open from one run to the next, for comparing.
const opened = new Set();

/** Filled when first opened, because every prompt repeats the whole state. */
export function lazyDetails(key, summary, content) {
  const details = el("details", { open: opened.has(key) }, el("summary", {}, summary));
  details.addEventListener("toggle", () => {
    if (details.open) opened.add(key);
    else opened.delete(key);
    if (details.open && details.childElementCount === 1) details.append(...content().filter(Boolean));
  });
  return details;
}

/** Each tag has a prompt of its own, and the reply has the first. */
export function seenBy(id, reads, type) {
  const read = reads[id];
  if (read.prompt === undefined) return null;
  return lazyDetails(`seen ${id}`, "What the model saw", () => [
    el("h4", {}, type === "tags" ? "Prompt for the first tag" : "Prompt"),
    el("pre", { class: "prompt", tabindex: "0" }, read.prompt),
    ...(read.thought ? [el("h4", {}, "Thought"), el("pre", { tabindex: "0" }, read.thought.text)] : []),
    ...(read.canvas ? [el("h4", {}, "Canvas, with the slots marked"), canvas(id, reads)] : []),
  ]);
}

function canvas(id, reads) {
  const own = reads[id];
  const shares = (read) => read.prompt === own.prompt && JSON.stringify(read.canvas) === JSON.stringify(own.canvas);
  const others = Object.entries(reads).filter(([, read]) => shares(read));
  const owners = new Map([...others.map(([key, read]) => [read.slot, key]), [own.slot, id]]);
  // Padding fills most of a canvas, so its last run of equal tokens is shown once.
  const last = own.canvas.findLastIndex((token, row) => owners.has(row) || token !== own.canvas[row - 1]);
  const repeats = own.canvas.length - last;
  const tokens = own.canvas.slice(0, last + 1).map((token, row) => {
    const shown = token.replaceAll(" ", "·").replaceAll("\n", "↵") || "∅";
    if (!owners.has(row)) return el("li", {}, shown);
    return el("li", { class: row === own.slot ? "slot own" : "slot" }, shown, el("small", {}, owners.get(row)));
  });
  return el("ol", { class: "canvas" }, tokens, repeats > 1 && el("li", { class: "repeats" }, `×${repeats}`));
}
