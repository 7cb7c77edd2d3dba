// What is allowed in a draft, but is probably not meant.

import { JsonError, parse } from "./json.js";
import { appearance } from "./names.js";

// Not "[urgent] …" or "{name} wrote", which are text.
const LIKE_JSON = /^\s*(\{\s*(["'“]|\w+\s*:)|\[\s*([[{"]|\d+\s*,))/;

/** Yields a part of the draft, and a sentence about it. */
export function* hintsFor({ state, questions }) {
  if (!state.text.trim()) yield [state, "The state is empty, so the questions are about nothing."];
  else if (!state.json && LIKE_JSON.test(state.text)) yield [state, jsonHint(state.text)];
  yield* nameHints(questions.map(({ id }) => id), "id");
  for (const { type, instructions, options, levels } of questions) {
    if (type === "noul") continue;
    const [list, noun] = type === "choice" ? [options, "option"] : [levels, "level"];
    if (!instructions.text.trim()) yield [instructions, `With no question here, the model sees only the ${noun}s.`];
    if (list.length === 1) yield [list, `The only ${noun} will always be the answer.`];
    if (type === "choice") yield* nameHints(options.map(({ name }) => name), noun);
  }
}

function jsonHint(text) {
  try {
    parse(text);
    return "This is sent as text. If it is meant as JSON, tick “Send as JSON”.";
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    return `This looks like JSON but has a mistake, and is sent as text. ${error.message}`;
  }
}

function* nameHints(fields, noun) {
  const looks = fields.map(({ text }) => appearance(text));
  for (const [index, field] of fields.entries()) {
    if (!looks[index] || field.text === looks[index]) continue;
    if (fields.some(({ text }, other) => looks[other] === looks[index] && text !== field.text)) {
      yield [field, `This looks like another ${noun}, but differs by a space or a hidden character.`];
    } else if (field.text !== field.text.trim()) {
      yield [field, `The space at the start or end is part of this ${noun}.`];
    }
  }
}
