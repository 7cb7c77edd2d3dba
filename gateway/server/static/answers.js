// Draws a reply. Order and names come from the request, which keeps them as the user wrote them.

import { el } from "./dom.js";
import { TYPES } from "./draft.js";
import { asText, format, parse } from "./json.js";
import { lazyDetails, seenBy } from "./seen.js";

const MOST_BARS = 8;
const LOW_LABEL_MASS = 0.5;

export function drawReply(request, { reply, text, milliseconds }) {
  const diagnostics = reply.x_diagnostics;
  const cards = [...request.get("questions")].map(([id, question]) => {
    const answer = Object.hasOwn(reply.answers, id) && reply.answers[id];
    return answer ? answerCard(id, question, answer, diagnostics.questions) : skippedCard(id);
  });
  const calibrated = Object.values(reply.answers).some((answer) => answer?.x_review !== undefined);
  return [
    facts("card totals", [
      ["Round trip", duration(milliseconds)],
      ["In the model", duration(diagnostics.timing.backend_ms)],
      ["Reads", String(diagnostics.reads)],
      ["Input tokens", reply.usage.input_tokens.toLocaleString("en")],
    ]),
    ...cards,
    el(
      "div",
      { class: "foot" },
      !calibrated && el("p", {}, "No calibration profile covers these questions, so there are no review flags."),
      lazyDetails("reply", "The reply as JSON", () => [el("pre", { tabindex: "0" }, format(parse(text)))]),
    ),
  ];
}

function answerCard(id, question, answer, reads) {
  const read = reads[id];
  const { verdict, rows, best } = outcomeOf(question, answer);
  const mass = read.label_mass;
  return el(
    "article",
    { class: "card answer", "aria-label": id },
    el("div", { class: "line" }, el("h3", {}, id), el("span", { class: "kind" }, TYPES[answer.type]), flag(answer)),
    el("p", { class: "verdict", dir: "auto" }, verdict),
    bars(rows, best, answer.type === "choice"),
    facts("facts", [
      answer.confidence !== undefined && ["Confidence", answer.confidence.toFixed(2)],
      ["Label mass", mass === null ? "unknown" : percent(mass)],
      ["Read by", read.method],
      read.samples > 1 && ["Samples", String(read.samples)],
    ]),
    mass !== null &&
      mass < LOW_LABEL_MASS &&
      el("p", { class: "caution" }, "Most of the model's probability fell outside the options. Try rewording them."),
    seenBy(id, reads),
  );
}

function skippedCard(id) {
  return el(
    "article",
    { class: "card answer", "aria-label": id },
    el("div", { class: "line" }, el("h3", {}, id)),
    el("p", { class: "others" }, "Not asked: its ask_if did not hold, or ask leaves it out."),
  );
}

function outcomeOf(question, answer) {
  if (answer.type === "noul") {
    const rows = [["yes", answer.noul], ["no", 1 - answer.noul]];
    const best = rows[answer.noul >= 0.5 ? 0 : 1];
    return { rows, best, verdict: best[0] };
  }
  const criteria = question.get("criteria");
  if (answer.type === "choice") {
    const rows = [...criteria.keys()].map((name) => [name, answer.probabilities[name]]);
    return { rows, best: rows.find(([name]) => name === answer.choice), verdict: answer.choice };
  }
  const rows = criteria.map((level, index) => [`${index} · ${asText(level)}`, answer.probabilities[index]]);
  const best = rows.reduce((most, row) => (row[1] > most[1] ? row : most));
  return { rows, best, verdict: [answer.score.toFixed(2), el("small", {}, ` on a scale of 0 to ${rows.length - 1}`)] };
}

function bars(rows, best, sortable) {
  const list = (some) => el("ul", { class: "bars" }, some.map((row) => bar(row, row === best)));
  if (!sortable || rows.length <= MOST_BARS) return list(rows);
  const sorted = [...rows].sort((one, other) => other[1] - one[1]);
  const rest = sorted.splice(MOST_BARS);
  return [list(sorted), el("details", {}, el("summary", {}, `${rest.length} more`), list(rest))];
}

function bar([name, probability], best) {
  const fill = el("span", { class: "fill" });
  fill.style.width = `${probability * 100}%`;
  return el(
    "li",
    { class: best && "best" },
    el("bdi", { class: "name" }, name),
    el("span", { class: "track" }, fill),
    el("span", { class: "share", title: probability }, percent(probability)),
  );
}

function flag({ x_review: review }) {
  if (review === undefined) return null;
  return el("span", { class: `flag ${review ? "review" : "sure"}` }, review ? "Needs review" : "No review needed");
}

function facts(classes, pairs) {
  const items = pairs.filter(Boolean).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value)));
  return el("dl", { class: classes }, items);
}

// Rounding must not turn "almost" into "certain".
function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return `${(share * 100).toFixed(1)}%`;
}

const duration = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(2)} s`);
