// Draws a reply.

import { el } from "./dom.js";
import { TYPES, hasOptions } from "./draft.js";
import { evidenceNote, evidenceOf, sentState } from "./evidence.js";
import { bars, count, facts, percent } from "./figures.js";
import { asText, format, isBlank, parse } from "./json.js";
import { breakable, distinguish, listed } from "./names.js";
import { lazyDetails, seenBy } from "./seen.js";

const LOW_LABEL_MASS = 0.5;
const EMPTY = "The state is empty, so this answer is about nothing. Write a state, and run again.";
const OF_TAGS = "Each tag has its own probability, and is picked above 50%. The confidence is that of the whole set.";
const SOURCES = {
  head: "the head that was learned from your labels",
  model: "the language model",
  both: "the learned head and the language model together",
};

/** Pictures and recordings are something to ask about, with no words beside them. */
export const isAboutNothing = (request) =>
  ["state", "images", "files", "audio"].every((name) => isBlank(request.get(name)));

export function drawReply(request, { reply, text, milliseconds }) {
  const diagnostics = reply.x_diagnostics;
  // This copy keeps the options in their order.
  const exact = parse(text);
  const ids = [...request.get("questions").keys()];
  const answers = Object.values(reply.answers);
  const sent = sentState(request.get("state"), answers);
  const cards = distinguish(ids).map((title, index) => {
    const id = ids[index];
    const [badges, ...rest] = exact.get("answers").get(id)
      ? answerParts(id, request, reply, exact.get("answers").get(id), sent)
      : [[], el("p", { class: "others" }, "Not asked, because of the request's “ask_if” or “ask”.")];
    const heading = el("div", { class: "line" }, el("h3", { dir: "auto" }, breakable(title)), badges);
    return el("article", { class: "card answer", "aria-label": title }, heading, ...rest);
  });
  const calibrated = answers.some((answer) => answer?.x_review !== undefined);
  return [
    facts("card totals", [
      ["Round trip", duration(milliseconds)],
      ["In the model", duration(diagnostics.timing.backend_ms)],
      ["Reads", String(diagnostics.reads)],
      ["Input tokens", count(reply.usage.input_tokens)],
    ]),
    reply.x_ignored &&
      caution(`These fields were ignored, and had no effect on the answers: ${reply.x_ignored.join(", ")}.`),
    evidenceNote(answers),
    ...cards,
    el(
      "div",
      { class: "foot" },
      el(
        "p",
        {},
        `Model: ${reply.model}.`,
        !calibrated && " No profile covers these questions, so none has a review flag.",
      ),
      lazyDetails("reply", "The reply as JSON", () => [el("pre", { tabindex: "0" }, format(exact))]),
    ),
  ];
}

/** The badges beside the title, and then the rest of the card. */
function answerParts(id, request, reply, exact, sent) {
  const answer = reply.answers[id];
  const reads = reply.x_diagnostics.questions;
  const { label_mass: mass, method, samples } = reads[id];
  const { verdict, rows, picked } = outcomeOf(answer, exact);
  return [
    [el("span", { class: "kind" }, TYPES[answer.type]), flag(answer)],
    el("p", { class: "verdict", dir: "auto" }, answer.type === "choice" ? breakable(verdict) : verdict),
    isAboutNothing(request) && caution(EMPTY),
    bars(rows, picked, hasOptions(answer.type)),
    answer.type === "tags" && el("p", { class: "stage" }, OF_TAGS),
    cautions(request.get("questions").get(id), answer, mass).filter(Boolean).map(caution),
    stage(answer),
    answer.x_audit && el("p", { class: "stage" }, "Picked at random for an audit."),
    evidenceOf(answer, verdict, sent),
    facts("facts", [
      answer.confidence !== undefined && ["Confidence", answer.confidence.toFixed(2)],
      mass !== null && ["Label mass", percent(mass)],
      ["Read by", method.replace("+heats", ", in groups").replace("_", " ")],
      samples > 1 && ["Samples", String(samples)],
    ]),
    seenBy(id, reads, answer.type),
  ];
}

function outcomeOf(answer, exact) {
  if (answer.type === "noul") {
    const rows = [
      ["yes", answer.noul],
      ["no", 1 - answer.noul],
    ];
    const best = rows[answer.noul >= 0.5 ? 0 : 1];
    return { rows, picked: [best], verdict: best[0] };
  }
  if (hasOptions(answer.type)) {
    const names = [...exact.get("probabilities").keys()];
    const rows = distinguish(names).map((shown, index) => [shown, answer.probabilities[names[index]]]);
    const picked = (answer.tags ?? [answer.choice]).map((name) => rows[names.indexOf(name)]);
    const shown = picked.map(([name]) => name);
    if (answer.type === "choice") return { rows, picked, verdict: shown[0] };
    return { rows, picked, verdict: shown.length ? listed(shown) : el("i", {}, "No tags") };
  }
  const rows = [...exact.get("legend")].map(([at, level]) => [`${at} · ${asText(level)}`, answer.probabilities[at]]);
  const best = rows.reduce((most, row) => (row[1] > most[1] ? row : most));
  const scale = el("small", {}, ` on a scale of 0 to ${rows.length - 1}`);
  return { rows, picked: [best], verdict: [answer.score.toFixed(2), scale] };
}

function cautions(question, answer, mass) {
  const unwritten =
    answer.type !== "noul" && !question.has("use") && !asText(question.get("instructions") ?? "").trim();
  return [
    answer.x_review_code !== "blank" && answer.x_review_reason,
    answer.x_near_miss !== undefined &&
      `This differs a little from the profile's question “${answer.x_near_miss}”, so the profile's error limit ` +
        "doesn't cover it. Pick that question from the presets to send it exactly.",
    answer.x_low_mass
      ? "The model wanted to write something other than these options, so this answer may mean little. Try rewording them."
      : (mass ?? 1) < LOW_LABEL_MASS && "Most of the model's probability fell outside the options. Try rewording them.",
    unwritten && answer.x_review === undefined && "No question was written, so the model had to guess what is asked.",
  ];
}

const caution = (text) => el("p", { class: "caution" }, text);

function stage({ x_answered_by: name, x_source: source }) {
  if (name === "head") [name, source] = [undefined, "head"];
  const parts = [name && `the stage “${name}”`, SOURCES[source]].filter(Boolean);
  return parts.length > 0 && el("p", { class: "stage" }, `Answered by ${parts.join(", with ")}.`);
}

function flag({ x_review: review }) {
  if (review === undefined) return null;
  return el("span", { class: `flag ${review ? "review" : "sure"}` }, review ? "Needs review" : "No review needed");
}

const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`);
