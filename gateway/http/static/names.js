// How names look. Two can differ only in what can't be seen, such as a space at the end.

import { el } from "./dom.js";

const LONG_NAME = 20;
// After the marks that join a name's words, and before a capital inside it.
const JOINT = /(?<=[_./])(?=[\p{L}\p{N}])(?<!\d\.)|(?<=\p{Ll})(?=\p{Lu})/u;

/** Nodes with the name's own text. Browsers take `top_up` for one word, and on a narrow screen cut it anywhere. */
export const breakable = (name) => name.split(JOINT).flatMap((word, index) => (index ? [el("wbr"), word] : [word]));

/** Nodes with the names, and commas between them. */
export const listed = (names) => names.flatMap((name, index) => [index ? ", " : "", el("bdi", {}, breakable(name))]);

export const hasLongName = (names) => names.some((name) => name.length > LONG_NAME);

/** Equal for names that look alike. */
export function appearance(name) {
  return name.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "").replace(/\s+/g, " ").trim();
}

/** The names as they should be shown: one that could be taken for another is quoted, with its odd characters spelled. */
export function distinguish(names) {
  const looks = names.map(appearance);
  return names.map((name, index) => {
    const look = looks[index];
    if (look && (name === look || looks.indexOf(look) === looks.lastIndexOf(look))) return name;
    const spell = (one) => (look.includes(one) ? one : `<U+${hex(one)}>`);
    return `“${name.replace(/[^ -~]/gu, spell).replaceAll(" ", "␣")}”`;
  });
}

const hex = (character) => character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
