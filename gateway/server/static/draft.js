// The form's contents, and their conversion to and from a request.
// A draft can hold what a request can't, such as two options of one name, while the user is typing.

import { JsonError, format, parse } from "./json.js";
import { Problems } from "./problems.js";

export const TYPES = { choice: "Choice", noul: "Yes or no", score: "Score" };

/** One field's text. With `json`, the text is parsed before it is sent. */
export function cell(value = "", layout = { step: "" }) {
  return typeof value === "string" ? { text: value, json: false } : { text: format(value, layout), json: true };
}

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

function questionDraft(id, wire) {
  const type = wire instanceof Map && wire.get("type");
  if (!Object.keys(TYPES).includes(type)) refuse(["questions", id], "a type of choice, noul or score");
  const question = { ...blankQuestion(id), type, instructions: cell(wire.get("instructions") ?? "") };
  question.others = without(wire, "type", "instructions", "criteria");
  const criteria = wire.get("criteria");
  const path = ["questions", id, "criteria"];
  if (criteria === undefined || criteria === null) return question;
  if (type === "score") {
    if (!Array.isArray(criteria)) refuse(path, "an array of levels");
    question.levels = criteria.map((level) => cell(level));
  } else if (type === "choice") {
    if (!(criteria instanceof Map)) refuse(path, "an object of options by name");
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

export function requestOf(draft) {
  const problems = [];
  const complain = (field, message) => problems.push({ field, message });

  function read(field) {
    try {
      return field.json ? parse(field.text) : field.text;
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      complain(field, `This is sent as JSON. ${error.message}`);
      return null;
    }
  }

  const optional = (field) => (field.text === "" ? null : read(field));

  function filled(field, message) {
    if (field.text === "") complain(field, message);
    return optional(field);
  }

  function keyed(pairs, noun) {
    const map = new Map();
    for (const [field, value] of pairs) {
      const key = filled(field, `Name this ${noun}.`);
      if (key !== null && map.has(key)) complain(field, `Another ${noun} has this name. Rename one.`);
      map.set(key, value);
    }
    return map;
  }

  function criteriaOf({ type, options, levels, sides }) {
    if (type === "score") return levels.map((level) => filled(level, "Describe this level."));
    if (type === "choice") return keyed(options.map((one) => [one.name, optional(one.description)]), "option");
    const described = present(Object.entries(sides).map(([side, field]) => [side, optional(field)]));
    return described.length ? new Map(described) : null;
  }

  function wireOf(question) {
    const own = { type: question.type, instructions: optional(question.instructions), criteria: criteriaOf(question) };
    return new Map([...present(Object.entries(own)), ...question.others]);
  }

  const state = read(draft.state);
  const questions = keyed(draft.questions.map((question) => [question.id, wireOf(question)]), "question");
  if (problems.length) throw new Problems(problems);
  return new Map([["state", state], ["questions", questions], ...draft.others]);
}

const present = (pairs) => pairs.filter(([, value]) => value !== null);
