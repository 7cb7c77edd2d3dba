// The form's contents, and their conversion to and from a request.
// A draft can hold what a request can't, such as two options of one name, while the user is typing.

import { JsonError, Verbatim, format, parse } from "./json.js";
import { Problems } from "./problems.js";

export const TYPES = { choice: "Choice", noul: "Yes or no", score: "Score", tags: "Tags" };
const CRITERIA = { choice: "options", noul: "sides", score: "levels", tags: "options" };
/** What each type calls one of its criteria. */
export const NOUNS = { choice: "option", score: "level", tags: "tag" };
// Not "[urgent] …" or "{name} wrote", which are text.
export const MEANT_AS_JSON = /^\s*(\{\s*(["'“}]|\w+\s*:|$)|\[\s*([[{"'\]]|(-?[\d.]+|true|false|null)\s*,|$))/;

/** One field's text. With `json`, the text is parsed before it is sent. */
export function cell(value = "", layout = { step: "" }) {
  return typeof value === "string" ? { text: value, json: false } : { text: format(value, layout), json: true };
}

export const hasOptions = (type) => CRITERIA[type] === "options";

export const blankOption = () => ({ name: cell(), description: cell() });

export function blankQuestion(id) {
  // Every type's criteria are kept, so that changing the type and back loses nothing.
  return {
    id: cell(id),
    type: "choice",
    instructions: cell(),
    options: [blankOption(), blankOption()],
    levels: [cell(), cell()],
    sides: { true: cell(), false: cell() },
    others: new Map(),
  };
}

export function draftOf(request) {
  const questions = request.get("questions") ?? new Map();
  if (!(questions instanceof Map)) refuse(["questions"], "an object of questions by id");
  return {
    state: cell(request.get("state"), {}),
    questions: [...questions].map(([id, wire]) => questionDraft(id, wire)),
    others: without(request, "state", "questions"),
  };
}

/** Takes a question that has `use`, and the profile's question that it stands for. */
export const editableCopy = ({ id, others }, fitted) => questionDraft(id.text, new Map([...fitted, ...others]));

/** Whether it names one of the profile's questions, which are `known` by id, or spells one out. */
export function isFitted(question, known) {
  if (question.use !== undefined) return Boolean(known.get(question.use));
  const wording = (one) => JSON.stringify([one.type, one.instructions, one[CRITERIA[one.type]]]);
  const own = wording(question);
  return [...known.values()].some((wire) => wire && wording(questionDraft("", wire)) === own);
}

function questionDraft(id, wire) {
  const type = wire instanceof Map && wire.get("type");
  if (type === undefined && typeof wire.get("use") === "string") {
    return { ...blankQuestion(id), use: wire.get("use"), others: without(wire, "use") };
  }
  if (!Object.keys(TYPES).includes(type)) refuse(["questions", id], "a type of choice, noul, score or tags");
  const question = { ...blankQuestion(id), type, instructions: cell(wire.get("instructions") ?? "") };
  question.others = without(wire, "type", "instructions", "criteria");
  const criteria = wire.get("criteria");
  const path = ["questions", id, "criteria"];
  if (criteria === undefined || criteria === null) return question;
  if (type === "score") {
    if (!Array.isArray(criteria)) refuse(path, "an array of levels");
    question.levels = criteria.map((level) => cell(level));
  } else if (hasOptions(type)) {
    if (!(criteria instanceof Map)) refuse(path, `an object of ${NOUNS[type]}s by name`);
    question.options = [...criteria].map(([name, text]) => ({ name: cell(name), description: cell(text ?? "") }));
  } else {
    if (!(criteria instanceof Map) || without(criteria, "true", "false").size) {
      refuse(path, 'an object with only "true" and "false"');
    }
    for (const [side, text] of criteria) question.sides[side] = cell(text ?? "");
  }
  return question;
}

function refuse(path, wanted) {
  throw new Problems([{ path, message: `The form needs ${wanted} here.` }]);
}

const without = (map, ...keys) => new Map([...map].filter(([key]) => !keys.includes(key)));

/** Gives `draft` what its questions had in `earlier` for their other types. A renamed question is found by its place. */
export function keepHidden(draft, earlier) {
  const named = ({ questions }, { id }) => questions.find((question) => question.id.text === id.text);
  for (const [index, question] of draft.questions.entries()) {
    const placed = earlier.questions[index];
    const before = named(earlier, question) ?? (placed && !named(draft, placed) ? placed : question);
    for (const part of Object.values(CRITERIA)) if (part !== CRITERIA[question.type]) question[part] = before[part];
  }
  return draft;
}

const convertOthers = (draft, convert) => ({
  ...draft,
  questions: draft.questions.map((question) => ({ ...question, others: convert(question.others) })),
  others: convert(draft.others),
});

/** To and from what JSON.stringify can write. */
export const packDraft = (draft) => convertOthers(draft, format);
export const unpackDraft = (packed) => convertOthers(packed, parse);

/** Throws Problems. With `unfinished` it doesn't, and gives what `format` writes with the mistakes left in. */
export function requestOf(draft, { unfinished = false } = {}) {
  const problems = [];
  const complain = (field, message, offset) => problems.push({ field, message, offset });

  function read(field) {
    try {
      return field.json ? parse(field.text) : field.text;
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      if (MEANT_AS_JSON.test(field.text)) complain(field, `This is sent as JSON. ${error.message}`, error.offset);
      else complain(field, "This is not JSON. Untick “Send as JSON” to send it as text.");
      return new Verbatim(field.text);
    }
  }

  const optional = (field) => (field.text === "" ? null : read(field));

  function filled(field, message) {
    if (!field.text.trim()) complain(field, message);
    return optional(field) ?? "";
  }

  function keyed(pairs, noun, blank) {
    const map = new Map();
    for (const [field, value] of pairs) {
      const key = filled(field, blank);
      if (key && map.has(key)) complain(field, `Another ${noun} has this name. Rename one.`);
      // A String object is a key of its own, so both are written.
      if (key || value !== null) map.set(map.has(key) ? new String(key) : key, value);
    }
    return map;
  }

  function criteriaOf({ type, options, levels, sides }) {
    if (type === "score") return levels.map((level) => filled(level, "Describe this level, or remove it."));
    if (hasOptions(type)) {
      const pairs = options.map(({ name, description }) => [name, optional(description)]);
      return keyed(pairs, NOUNS[type], `Name this ${NOUNS[type]}, or remove it.`);
    }
    const described = present(Object.entries(sides).map(([side, field]) => [side, optional(field)]));
    return described.length ? new Map(described) : null;
  }

  function wireOf(question) {
    if (question.use !== undefined) return new Map([["use", question.use], ...question.others]);
    const own = { type: question.type, instructions: optional(question.instructions), criteria: criteriaOf(question) };
    return new Map([...present(Object.entries(own)), ...question.others]);
  }

  const state = read(draft.state);
  const pairs = draft.questions.map((question) => [question.id, wireOf(question)]);
  const questions = keyed(pairs, "question", "Give this question an id.");
  if (problems.length && !unfinished) throw new Problems(problems);
  return new Map([["state", state], ["questions", questions], ...draft.others]);
}

const present = (pairs) => pairs.filter(([, value]) => value !== null);
