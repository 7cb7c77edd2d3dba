// What is allowed in a draft, but is probably not meant.

import { MEANT_AS_JSON, NOUNS, hasOptions, isFitted } from "./draft.js";
import { JsonError, isBlank, parse } from "./json.js";
import { appearance } from "./names.js";

// Longer JSON is hardly empty, and parsing it at each key press would be slow.
const LONGEST_EMPTY = 2000;

/** Yields a part of the draft, and a sentence about it. `known` has the profile's questions. */
export function* hintsFor({ state, questions }, known) {
  if (isEmpty(state)) yield [state, "The state is empty, so the questions are about nothing."];
  else if (!state.json && MEANT_AS_JSON.test(state.text)) yield [state, jsonHint(state.text)];
  yield* nameHints(questions.map(({ id }) => id), "id");
  for (const question of questions) {
    const { type, instructions, options, levels, use } = question;
    // A profile's question that was changed as a hint advises would no longer be the profile's.
    if (type === "noul" || use !== undefined || isFitted(question, known)) continue;
    const [list, noun] = [hasOptions(type) ? options : levels, NOUNS[type]];
    if (!instructions.text.trim()) yield [instructions, `With no question here, the model sees only the ${noun}s.`];
    if (list.length === 1 && type !== "tags") yield [list, `The only ${noun} will always be the answer.`];
    if (hasOptions(type)) yield* nameHints(options.map(({ name }) => name), noun);
  }
}

function isEmpty({ text, json }) {
  try {
    return isBlank(json && text.length <= LONGEST_EMPTY ? parse(text) : text);
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    return false;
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
