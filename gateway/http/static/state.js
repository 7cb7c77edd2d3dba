// What an item's questions are about, for someone who doesn't read JSON.

import { el } from "./dom.js";
import { dateAndTime } from "./figures.js";
import { asText, format } from "./json.js";

// Deeper lists would be too narrow to read.
const MOST_DEPTH = 4;

/** `state` is as json.js parses it. A file's row has no time or id that anyone could look up. */
export function stateCard({ decision_id: id, time, instructions, media }, state, isFromFile) {
  const files = media === 1 ? "a picture or recording, which is" : `${media} pictures or recordings, which are`;
  const content =
    state === null
      ? el("p", { class: "caution" }, "The gateway keeps no text. Look this up in your own system, by the id below.")
      : readable(state, 0);
  return el(
    "div",
    { class: "card subject" },
    el("div", { id: "state", role: "region", "aria-label": "The text to judge", tabindex: "0" }, content),
    media > 0 && el("p", { class: "caution" }, `This came with ${files} not kept. Skip it if you can't tell without.`),
    instructions && el("div", {}, el("h4", {}, "Background"), readable(instructions)),
    !isFromFile && el("p", { class: "aside" }, `${dateAndTime(time)} · ${id}`),
  );
}

function readable(value, depth) {
  const isList = Array.isArray(value);
  if (value === null || value === "" || (isList ? value.length : value?.size) === 0) {
    return el("p", { class: "aside" }, "(empty)");
  }
  if (!isList && !(value instanceof Map)) return el("p", { class: "text", dir: "auto" }, asText(value));
  if (depth === MOST_DEPTH) return el("pre", {}, format(value));
  if (isList)
    return el(
      "ol",
      {},
      value.map((one) => el("li", {}, readable(one, depth + 1))),
    );
  const rows = [...value].flatMap(([name, one]) => [
    el("dt", { dir: "auto" }, name),
    el("dd", {}, readable(one, depth + 1)),
  ]);
  return el("dl", {}, rows);
}
