// What an answer depends on: its `x_evidence`, highlighted in the state that was sent.

import { el } from "./dom.js";
import { count } from "./figures.js";
import { highlighted } from "./highlights.js";
import { layOut } from "./places.js";

// An effect below this is underlined, but not coloured in.
const SLIGHT = 0.01;
const SUBJECTS = { noul: "the probability of yes", score: "the score", tags: "the probability of this set of tags" };

/** What `evidenceOf` takes, for all the answers of a reply. */
export function sentState(state, answers) {
  const evidence = answers.map((answer) => answer?.x_evidence ?? {});
  const places = evidence.flatMap(({ window, parts = [] }) => (window ? [window, ...parts] : parts));
  return places.length ? { ...layOut(state, places), isText: typeof state === "string" } : undefined;
}

export function evidenceNote(answers) {
  const text =
    "Each highlight is a part whose removal moves the answer. That shows what the answer depends on, not the " +
    "model's reasons.";
  return answers.some((answer) => answer?.x_evidence?.parts) && el("p", { class: "note" }, text);
}

/** `chosen` is a Choice's answer, as the page shows it. */
export function evidenceOf({ type, x_evidence: evidence }, chosen, sent) {
  if (!evidence) return null;
  const { window, parts } = evidence;
  const spansOf = (place) => sent.spans.get(place) ?? [];
  const frame = window && { spans: spansOf(window), label: `Window ${count(window.index + 1)}` };
  const marks = (parts ?? []).map((part) => ({
    spans: spansOf(part),
    label: effectLabel(part.effect, type),
    classes: `${part.effect > 0 ? "raises" : "lowers"}${Math.abs(part.effect) < SLIGHT ? " slight" : ""}`,
    excerpt: part.excerpt,
  }));
  const subject = SUBJECTS[type] ?? ["the probability of ", el("bdi", {}, `“${chosen}”`)];
  const told = [
    window && `Read in ${count(window.count)} windows. The answer rests most on window ${count(window.index + 1)}. `,
    parts?.length === 0 && "No part's removal moves this answer.",
    parts?.length > 0 && ["▲ raises ", subject, window && " in that window", ", and ▼ lowers it."].flat(),
  ];
  return el(
    "section",
    { class: "evidence" },
    el("h4", {}, "What it depends on"),
    el("p", {}, ...told),
    (frame || marks.length > 0) && stateWith(sent, marks, frame),
  );
}

function effectLabel(effect, type) {
  const [size, least, unit] =
    type === "score" ? [Math.abs(effect), 0.01, ""] : [Math.abs(effect) * 100, 0.1, " points"];
  const digits = size.toFixed(type === "score" ? 2 : 1);
  if (!Number(digits)) return `${effect > 0 ? "▲" : "▼"} <${least}${unit}`;
  return `${effect > 0 ? "▲ +" : "▼ −"}${digits}${unit}`;
}

/** A button for each highlight, the strongest first, and then the state. */
function stateWith({ text, isText }, marks, frame) {
  const { nodes, first } = highlighted(text, marks, frame);
  const classes = ["sent", !isText && "code", frame && "windowed"].filter(Boolean).join(" ");
  const attributes = { role: "group", "aria-label": "The state that was sent", tabindex: "0" };
  const box = el("div", { class: classes, dir: isText ? "auto" : "ltr", ...attributes }, nodes);
  const scrollTo = (node) => (box.scrollTop = node.offsetTop - box.clientHeight / 4);
  const jump = (one) => {
    const node = first.get(one);
    const onclick = () => {
      scrollTo(node);
      node.focus();
    };
    return el("button", { class: one.classes, title: one.excerpt, disabled: !node, onclick }, one.label);
  };
  const all = frame ? [...marks, frame] : marks;
  // By then the box is on the page, and has a size.
  queueMicrotask(() => first.has(all[0]) && scrollTo(first.get(all[0])));
  return [el("div", { class: "jumps", role: "group", "aria-label": "Go to a highlight" }, all.map(jump)), box];
}
