// A question's estimates against the labels given, as a chart.

import { el } from "./dom.js";
import { count } from "./figures.js";

const [WIDTH, HEIGHT] = [340, 200];
const [LEFT, RIGHT, TOP, BOTTOM] = [54, 322, 8, 162];
const MOST_STEPS = 5;

// Each has its own dashes and mark, so that colour is not needed to tell them apart.
const SERIES = {
  accuracy: { name: "Accuracy", mark: (x, y) => svg("circle", { cx: x, cy: y, r: 4 }) },
  automated: { name: "Could be automated", mark: (x, y) => svg("rect", { x: x - 4, y: y - 4, width: 8, height: 8 }) },
};

/** An estimate has no decimals, and is never rounded up to certainty. */
const roughly = (share) => `${Math.min(Math.round(share * 100), share < 1 ? 99 : 100)}%`;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2));
  return node;
}

/** It takes at least one point. */
export function plot(points) {
  const last = points.at(-1);
  const ticks = ticksUpTo(last.labels);
  const x = (labels) => LEFT + ((RIGHT - LEFT) * labels) / ticks.at(-1);
  const y = (share) => BOTTOM - (BOTTOM - TOP) * share;
  const lines = Object.keys(SERIES).map((key) => line(key, points.map((one) => [x(one.labels), y(one[key])])));
  const told =
    `Estimates against the labels given. After ${count(last.labels)} labels, accuracy is about ` +
    `${roughly(last.accuracy)}, and about ${roughly(last.automated)} of the rows could be automated.`;
  return el(
    "figure",
    { class: "plot" },
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": told }, axes(ticks, x, y), lines),
    el("figcaption", {}, Object.keys(SERIES).map((key) => legendEntry(key, last[key]))),
  );
}

function ticksUpTo(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / MOST_STEPS, 1)));
  const step = [1, 2, 5, 10].map((times) => times * power).find((one) => one * MOST_STEPS >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

function axes(ticks, x, y) {
  const text = (content, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, content);
  return [
    ...[0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
      svg("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
      text(roughly(share), { x: LEFT - 6, y: y(share) + 4, "text-anchor": "end" }),
    ]),
    ...ticks.map((labels) => text(count(labels), { x: x(labels), y: BOTTOM + 17 })),
    text("Labels given", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 4 }),
    text("Estimated share of rows", { transform: `translate(10 ${(TOP + BOTTOM) / 2}) rotate(-90)` }),
  ];
}

function line(key, places, marked = places.at(-1)) {
  return svg("g", { class: key }, svg("polyline", { points: places.join(" ") }), SERIES[key].mark(...marked));
}

function legendEntry(key, share) {
  const sample = svg("svg", { viewBox: "0 0 36 10", "aria-hidden": "true" }, line(key, [[0, 5], [36, 5]], [18, 5]));
  return el("p", {}, sample, el("span", {}, `${SERIES[key].name} `), el("b", {}, `about ${roughly(share)}`));
}
