// The gateway's refusals of a request, in the form's words and at the part that is at fault.

import { byId } from "./dom.js";
import { NOUNS, TYPES } from "./draft.js";
import { count } from "./figures.js";
import { asText } from "./json.js";
import { Problems } from "./problems.js";
import { usesWindows } from "./reading.js";

const MOST_NAMED = 10;

/** Takes an ApiError. `fitted` has the ids of the profile's questions. */
export function problemsOf(error, request, fitted) {
  const { status, kind, message, fields } = error;
  if (fields.length) return new Problems(fields.map((field) => fieldProblem(field, fitted)));
  if (status === 401) return new Problems([{ control: byId("key"), message }]);
  if (kind === "max_tokens_exceeded") return new Problems([tooLongForModel(request, message)]);
  if (status === 413) return new Problems([tooLong(textsOf(request), "for the gateway")]);
  if (kind === "api_usage_error" && message.startsWith("model:")) {
    return new Problems([{ control: byId("model"), message: "The gateway has no such model. Pick another." }]);
  }
  return new Problems([{ message }]);
}

// `loc` starts with "body", and may name a question's type after its id.
function fieldProblem({ loc: [, ...path], type: code, msg }, fitted) {
  const [type] = path[0] === "questions" && Object.hasOwn(TYPES, path[2]) ? path.splice(2, 1) : [];
  if (code === "no_head" && fitted.length) return { path, message: onlyFitted(fitted) };
  return { path, message: reworded(path, type, code, msg) ?? msg.replace(/^./, (first) => first.toUpperCase()) };
}

function reworded(path, type, code, message) {
  if (path[0] === "window_tokens" && code === "int_type") return "Write a whole number, or leave this empty.";
  if (path[0] !== "questions") return undefined;
  const part = path.length === 1 ? "questions" : path[2];
  const noun = { questions: "question", criteria: NOUNS[type] ?? "option" }[part];
  const most = /(?:at most|limit of) (\d+)/.exec(message)?.[1];
  const absent = /^the question '(.*)' is not asked\. Name/s.exec(message)?.[1];
  if (noun && code === "too_short") return `Add at least one ${noun}.`;
  if (noun && code === "too_long" && most) return `There can be at most ${most} ${noun}s. Remove some.`;
  if (code === "too_many_reads") return "This is more than the gateway takes in one run. Remove questions or options.";
  if (type === "noul" && part === "instructions") return "Write the question, or say what yes or no means.";
  if (absent !== undefined) return `This question depends on “${absent}”, but no question has that id.`;
  return undefined;
}

function onlyFitted(ids) {
  const named = ids.slice(0, MOST_NAMED).map((id) => `“${id}”`);
  if (ids.length > MOST_NAMED) named.push(`${ids.length - MOST_NAMED} more`);
  return (
    `This gateway has no language model. It answers only its profile's ${new Intl.ListFormat("en").format(named)}, ` +
    "unchanged and about the state alone. Pick from “From the profile”, above."
  );
}

function tokenCounts(message) {
  const [, limit, needed] = /takes (\d+) tokens.* needs (?:at least )?(\d+)?/.exec(message) ?? [];
  if (!limit) return "";
  return `, which takes ${count(Number(limit))} tokens${needed ? ` and would need ${count(Number(needed))}` : ""}`;
}

function tooLongForModel(request, message) {
  if (message.includes("Lower window_tokens")) {
    return { path: ["window_tokens"], message: "A window this large leaves no room for a question. Lower it." };
  }
  const reason = `for the model${tokenCounts(message)}`;
  const texts = [...textsOf(request)];
  // In windows, the state's length is no obstacle.
  const besideState = texts.filter(([, path]) => path[0] !== "state");
  if (usesWindows(request)) return tooLong(besideState, `${reason}, even in windows`);
  const problem = tooLong(texts, reason);
  return { ...problem, needsWindows: problem.path[0] === "state" };
}

// The gateway knows only that the parts don't fit together, so the longest one is named.
function tooLong(texts, reason) {
  const bytes = (value) => new Blob([asText(value ?? "")]).size;
  const parts = [...texts].map(([noun, path, value]) => ({ noun, path, size: bytes(value) }));
  const { noun, path } = parts.reduce((longest, part) => (part.size > longest.size ? part : longest));
  return { path, message: `The request is too long ${reason}. Its longest part is ${noun}. Shorten it.` };
}

function* textsOf(request) {
  yield ["the state", ["state"], request.get("state")];
  for (const [name, value] of request) if (name !== "questions") yield [`“${name}”`, [name], value];
  const questions = request.get("questions");
  for (const [id, question] of questions instanceof Map ? questions : []) {
    if (!(question instanceof Map)) continue;
    yield ["this question", ["questions", id, "instructions"], question.get("instructions")];
    const [at, criteria] = [["questions", id, "criteria"], question.get("criteria")];
    // Every level is in one prompt, while a long list of options is split over several.
    if (Array.isArray(criteria)) yield ["this list of levels", at, criteria];
    const noun = { noul: "this description", tags: "this tag" }[question.get("type")] ?? "this option";
    if (criteria instanceof Map) for (const entry of criteria) yield [noun, [...at, entry[0]], entry];
  }
}
