// A profile's question in the form. It was fitted to these very words, so it is shown and not edited.

import { el } from "./dom.js";
import { NOUNS, TYPES } from "./draft.js";
import { asText } from "./json.js";
import { breakable } from "./names.js";
import { lazyDetails } from "./seen.js";

const MOST_UNFOLDED = 12;

/** `wire` is the profile's question `name`, if the chosen model has it. */
export function fittedParts(name, wire) {
  const source = ["The profile's question “", el("bdi", {}, breakable(name)), "”"];
  if (!wire) return [el("p", { class: "source" }, source, ", which this model doesn't list.")];
  const instructions = asText(wire.get("instructions") ?? "");
  const rows = criteriaOf(wire);
  const list = () => [el("ul", { class: "criteria" }, rows.map(row))];
  const folded = () => lazyDetails(`fitted ${name}`, `${rows.length} ${NOUNS[wire.get("type")]}s`, list);
  return [
    el("p", { class: "source" }, `${TYPES[wire.get("type")]}. `, source, ", fixed as it was fitted."),
    instructions && el("p", { class: "asked", dir: "auto" }, instructions),
    ...(rows.length > MOST_UNFOLDED ? [folded()] : rows.length ? list() : []),
  ];
}

function criteriaOf(wire) {
  const criteria = wire.get("criteria") ?? [];
  if (wire.get("type") === "score") return criteria.map((level, index) => [String(index), level]);
  const sides = new Map(wire.get("type") === "noul" ? [["true", "yes"], ["false", "no"]] : []);
  return [...criteria].map(([name, description]) => [sides.get(name) ?? name, description]);
}

function row([name, description]) {
  const described = description !== null && [" ", el("span", { dir: "auto" }, asText(description))];
  return el("li", {}, el("bdi", {}, breakable(name)), described);
}
