// How the labelling of a file is going. Nothing here takes the focus, so it can be redrawn at any time.

import { byId, el, fill } from "./dom.js";
import { count } from "./figures.js";
import { breakable } from "./names.js";
import { plot } from "./plot.js";

const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function showProgress(progress) {
  const { file, rows, labels, random_labels: random, questions, advice } = progress;
  byId("queue-title").textContent = file.split(/[\\/]/).at(-1);
  byId("waiting").textContent = `${count(labels)} of ${counted(rows, "row")} labelled, ${count(random)} at random`;
  fill(
    byId("estimates"),
    advice && el("p", { id: "advice", class: progress.is_enough && "sure" }, advice),
    skippedWarning(progress),
    questions.map((question) => questionPart(question, questions.length > 1)),
    el(
      "p",
      { class: "aside" },
      `These are estimates, for an error of at most ${Number((progress.max_error * 100).toPrecision(6))}% among ` +
        "the automated rows. Only finishing certifies, by testing on the random rows.",
    ),
  );
}

export function skippedWarning({ skipped_random: skipped }) {
  const rest =
    skipped === 1
      ? "was skipped, and counts as wrong until it is labelled. It comes back by itself."
      : "were skipped, and count as wrong until they are labelled. They come back by themselves.";
  return skipped > 0 && el("p", { class: "caution" }, `${counted(skipped, "random row")} ${rest}`);
}

function questionPart({ id, points, next_100: gain, bounds }, isNamed) {
  return el(
    "div",
    { class: "outlook" },
    isNamed && el("h3", { dir: "auto" }, breakable(id)),
    points.length ? plot(points) : el("p", { class: "empty" }, "The plot begins after about 30 labels with suggestions."),
    gain && el("div", {}, el("h4", {}, "100 more labels would add"), el("p", {}, gainText(gain))),
    bounds.length > 0 && el("div", {}, el("h4", {}, "Random labels that each bound still needs"), bounds.map(need)),
  );
}

function gainText({ accuracy, automated }) {
  const points = (share) => (share < 0.005 ? "under 1 point" : `about ${counted(Math.round(share * 100), "point")}`);
  return `${points(accuracy)} of accuracy, and ${points(automated)} of automation`;
}

function need({ bound, random_labels_needed: needed }) {
  return el("p", { class: "need" }, el("bdi", {}, bound), " ", el("b", {}, needed ? `about ${count(needed)}` : "none"));
}
