// The quality view: how each question is doing.

import { ApiError, call } from "./api.js";
import { measureOf, optionBounds } from "./bounds.js";
import { byId, el, fill } from "./dom.js";
import { count, dateAndTime, facts, percent, table } from "./figures.js";
import { breakable } from "./names.js";
import { obstacle, panel } from "./obstacles.js";

const MOST_ROWS = 5;
const REFRESH_MILLISECONDS = 60_000;

let asking;
let shown;

setInterval(() => document.hidden || byId("quality-view").hidden || !shown || showQuality(), REFRESH_MILLISECONDS);

export async function showQuality() {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  try {
    const { reply, text } = await call(`v1/quality?hours=${byId("hours").value}`, { signal });
    if (text !== shown) fill(byId("reports"), reports(reply));
    shown = text;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (signal.aborted) return;
    // Old figures would hide a new alarm.
    fill(byId("reports"), obstacle(error));
    shown &&= "nothing";
  }
}

function reports({ questions, omitted, warnings }) {
  const alarmsFirst = questions.toSorted((one, other) => Boolean(other.alarm) - Boolean(one.alarm));
  return [
    ...warnings.map((warning) => el("p", { class: "caution warning" }, warning)),
    !questions.length && panel("Nothing to show yet", "No question was answered in this period."),
    ...alarmsFirst.map((question) => report(question, warnings.length > 0)),
    omitted > 0 && el("p", { class: "aside" }, `${count(omitted)} more questions are not shown.`),
  ];
}

function report(question, warned) {
  const { id, model, instructions, volume, unrecorded, alarm } = question;
  const known = (share) => (share === null ? "–" : percent(share));
  const wrong = question.teacher ? "Differ" : "Wrong";
  const inBadRun = measureOf(alarm) === "recall" ? "Missed" : wrong;
  return el(
    "article",
    { class: "card report", "aria-label": id },
    el(
      "div",
      { class: "line" },
      el("h3", { dir: "auto" }, breakable(id)),
      el("span", { class: "kind" }, model),
      alarm && el("span", { class: "flag alarm" }, "Alarm"),
    ),
    instructions && el("p", { class: "text", dir: "auto" }, instructions),
    alarm && alarmAccount(question),
    facts("totals", [
      ["Answers", count(volume)],
      [alarm ? "Automated in the period" : "Automated", known(question.share_automated)],
      // A long healthy spell would make a bad run look harmless.
      alarm?.audits
        ? [`${inBadRun} in the bad run`, percent(alarm.errors / alarm.audits)]
        : [`${wrong} in audits`, known(question.audited_error)],
      ["Change in the mix", known(question.mix_shift)],
    ]),
    el("p", {}, alarm ? wholePeriod(question) : auditSentences(question, warned)),
    question.type === "tags" &&
      question.max_error !== null &&
      el("p", { class: "aside" }, "An answer counts as wrong if one tag is missing, or is one too many."),
    optionBounds(question, warned),
    unrecorded > 0 &&
      el("p", {}, `${count(unrecorded)} ${unrecorded === 1 ? "answer has" : "answers have"} no record, so no audit.`),
    mix(question),
  );
}

const faultOf = (errors, teacher) =>
  teacher ? `differed from the model “${teacher}”` : errors === 1 ? "was wrong" : "were wrong";

function badRun({ alarm, teacher, max_error: limit }) {
  const { audits, errors, bound } = alarm;
  const measure = measureOf(alarm);
  const [all, fault] = [`Of its ${count(audits)} audited`, `${count(errors)} ${faultOf(errors, teacher)}`];
  if (!measure) return `${all} answers, ${fault}, against a limit of ${percent(limit)}.`;
  const found =
    measure === "recall"
      ? `cases of that option, ${count(errors)} ${errors === 1 ? "was" : "were"} automated without it`
      : `answers with that option, ${fault}`;
  return `It broke the bound on the ${bound}. ${all} ${found}.`;
}

function alarmAccount(question) {
  const { alarm, teacher } = question;
  const { time, reason, since, next_steps: steps } = alarm;
  // An alarm that an older release raised has only its reason.
  const why = since ? `A bad run began on ${dateAndTime(since)}. ${badRun(question)}` : reason;
  const labelFirst = teacher ? "Run" : "Label the items in the queue, and then run";
  const advice = steps.length ? `${labelFirst} these where the gateway runs:` : "A reviewer's key shows the commands.";
  return el(
    "div",
    { class: "caution alarm account" },
    el("p", {}, el("b", {}, `Automation has been off since ${dateAndTime(time)}. `), why),
    el("p", {}, since && "It stays off until a profile is certified on newer rows. ", advice),
    steps.map((step) => el("pre", { tabindex: "0" }, step)),
  );
}

/** With no verdict, which the alarm has given. Empty if it would only repeat the alarm's figures. */
function wholePeriod({ audits, audit_errors: errors, alarm, teacher }) {
  // A bound on one option counts other audits than these.
  if (audits <= (measureOf(alarm) ? 0 : (alarm.audits ?? 0))) return "";
  return (
    `In the whole period, ${count(errors)} of ${count(audits)} audited answers ${faultOf(errors, teacher)}. ` +
    "That counts audits from outside the bad run too, so it says little of the answers now."
  );
}

function auditSentences(question, warned) {
  const { audits, audit_errors: errors, audited_error_interval: interval, max_error: limit, teacher } = question;
  if (limit === null) return "No profile sets an error limit for this question.";
  const allowed = `The limit is ${percent(limit)}.`;
  if (!interval) return `No automated answer has been audited yet. ${allowed}`;
  const [low, high] = interval;
  const fault = faultOf(errors, teacher);
  const kept = warned ? "It was kept in these audits, but see the warning above." : "It is being kept.";
  const verdict =
    high <= limit
      ? kept
      : low > limit
        ? "The share is above it."
        : "More audits are needed to tell whether it is kept.";
  return (
    `Of ${count(audits)} automated ${audits === 1 ? "answer" : "answers"} audited at random, ${count(errors)} ${fault}. ` +
    `The true share is likely between ${percent(low)} and ${percent(high)} (95% confidence). ${allowed} ${verdict}`
  );
}

function mix({ type, mix: now, mix_at_fit: before, mix_shift: shift, volume }) {
  if (shift === null) return null;
  const [current, fitted] = [now, before].map((shares) => new Map(Object.entries(shares)));
  const rows = [...new Set([...fitted.keys(), ...current.keys()])].map((name) => {
    const [then, today] = [fitted.get(name) ?? 0, current.get(name) ?? 0];
    return { name, then, today, change: today - then };
  });
  rows.sort((one, other) => Math.abs(other.change) - Math.abs(one.change));
  // The distance that sampling alone gives on average, by the normal approximation.
  const spread = rows.reduce((sum, { then }) => sum + Math.sqrt((then * (1 - then)) / (2 * Math.PI * volume)), 0);
  // Where answers have more than one tag each, the gateway divides the distance by how many they have.
  const noise = spread / Math.max(1, rows.reduce((sum, { then, today }) => sum + (then + today) / 2, 0));
  const moved =
    type === "tags"
      ? `The mix of tags has moved by ${percent(shift)} since the profile was fitted.`
      : `${percent(shift)} of the answers would have to change for the mix to be as it was when the profile was fitted.`;
  const rest = rows.splice(rows.length > MOST_ROWS + 1 ? MOST_ROWS : rows.length);
  return [
    el(
      "p",
      {},
      moved,
      shift > 0 && shift < 2 * noise && " With this few answers, that may be chance.",
      type === "tags" && " Each figure is the share of answers that have the tag, so they needn't add up to 100%.",
    ),
    mixTable(rows, type),
    rest.length > 0 && el("details", { class: "more" }, el("summary", {}, `${rest.length} more`), mixTable(rest, type)),
  ];
}

function mixTable(rows, type) {
  const points = new Intl.NumberFormat("en", {
    signDisplay: "exceptZero",
    minimumFractionDigits: 1,
    maximumFractionDigits: 1,
  });
  const cells = rows.map(({ name, then, today, change }) => [
    el("bdi", {}, breakable(name)),
    percent(then),
    percent(today),
    points.format(change * 100),
  ]);
  return table([type === "tags" ? "Tag" : "Answer", "When fitted", "Now", "Change, in points"], cells);
}
