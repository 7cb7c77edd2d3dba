// Writes a state out, and finds in that text the places that `x_evidence` names.

import { format } from "./json.js";

const STEP = "  ";

/**
 * `state` is as json.js parses it. Gives its `text` and, for each place that is in it, its `spans`: pairs of offsets
 * into the text. One pass serves all the places, since a state may be megabytes.
 */
export function layOut(state, places) {
  const spans = new Map();
  let text = "";

  // A field is removed with its name, so it may `start` before its value does.
  function write(value, wanted, depth, start) {
    const own = wanted.filter(({ path }) => path.length === depth);
    const ranges = own.filter((place) => place.start !== undefined || place.fields);
    const hasMembers = value instanceof Map || Array.isArray(value);
    if (typeof value === "string") writeString(value, ranges, depth > 0);
    else if (wanted.length && hasMembers) writeMembers(value, wanted, ranges, depth);
    else text += format(value, { margin: STEP.repeat(depth) });
    for (const place of own) if (!ranges.includes(place)) spans.set(place, [[start, text.length]]);
  }

  function writeString(value, ranges, quoted) {
    const offsets = new Map();
    let [points, units] = [0, 0];
    const add = (piece) => (text += quoted ? format(piece).slice(1, -1) : piece);
    if (quoted) text += '"';
    for (const cut of ranges.flatMap(({ start, end }) => [start, end]).sort((one, other) => one - other)) {
      const from = units;
      // The gateway counts code points, and an emoji is two of JavaScript's units.
      for (; points < cut && units < value.length; points += 1) units += value.codePointAt(units) > 0xffff ? 2 : 1;
      add(value.slice(from, units));
      if (points === cut) offsets.set(cut, text.length);
    }
    add(value.slice(units));
    if (quoted) text += '"';
    for (const place of ranges) {
      if (offsets.has(place.end)) spans.set(place, [[offsets.get(place.start), offsets.get(place.end)]]);
    }
  }

  function writeMembers(value, wanted, ranges, depth) {
    const isObject = value instanceof Map;
    const members = [];
    text += isObject ? "{" : "[";
    for (const [key, member] of value.entries()) {
      text += `${members.length ? "," : ""}\n${STEP.repeat(depth + 1)}`;
      const start = text.length;
      if (isObject) text += `${format(key)}: `;
      const inside = wanted.filter(({ path }) => path[depth] === key);
      write(member, inside, depth + 1, start);
      members.push({ key, start, end: text.length });
    }
    text += `${members.length ? `\n${STEP.repeat(depth)}` : ""}${isObject ? "}" : "]"}`;
    for (const place of ranges) spans.set(place, runsOf(members, place));
  }

  write(state, places, 0, 0);
  return { text, spans };
}

/** Neighbours make one span. An object's fields need not be neighbours. */
function runsOf(members, { start, end, fields }) {
  const names = new Set(fields);
  const runs = [];
  let inRun = false;
  for (const member of members) {
    const taken = fields ? names.has(member.key) : start <= member.key && member.key < end;
    if (taken && inRun) runs.at(-1)[1] = member.end;
    else if (taken) runs.push([member.start, member.end]);
    inRun = taken;
  }
  return runs;
}
