// What the review page shows in place of its content.

import { byId, el } from "./dom.js";
import { mark, unmark } from "./problems.js";

export function panel(title, ...content) {
  const parts = content
    .flat()
    .filter(Boolean)
    .map((part) => (typeof part === "string" ? el("p", {}, part) : part));
  return el(
    "div",
    { class: "card panel", role: "group", "aria-label": title, tabindex: "-1" },
    el("h3", {}, title),
    parts,
  );
}

export function askForKey({ message }) {
  unmark(document);
  mark(byId("key"), `${message} Enter yours, and press Enter.`);
  byId("key").focus();
}

/** Takes an ApiError. */
export function obstacle(error) {
  if (error.status === 401) {
    askForKey(error);
    return panel("A key is needed", "Ask whoever runs the gateway for a reviewer's key. This page never stores it.");
  }
  if (error.kind !== "records_off") return panel("This can't be shown now", error.message);
  return panel(
    "Records are off",
    "This gateway keeps no record of its answers, so there is nothing to review. Whoever runs it can turn records " +
      "on by starting it with one more flag:",
    el("pre", {}, "systemone-gateway serve … --records records.db"),
    "The answers that need review will then wait here.",
  );
}
