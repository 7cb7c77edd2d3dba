// One question of an item: its options as buttons, each with a key, and a search when there are many.

import { byId, el, fill } from "./dom.js";
import { percent } from "./figures.js";
import { breakable, distinguish } from "./names.js";

const MOST_KEYS = 9;

export const isSearched = ({ options }) => options.length > MOST_KEYS;

const searchable = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();

/** `onPick` gets the option's label and its name as shown. */
export function questionCard(question, { heading, note, onPick }) {
  const names = distinguish(question.options.map(({ name }) => name));
  const options = question.options.map((option, index) => ({ ...option, shown: names[index] }));
  const many = isSearched(question);
  // The first digit of a name such as "401k" would otherwise pick the fourth option.
  const digitsAreKeys = !many || !options.some(({ name }) => /^\s*\d/.test(name));
  // A short list keeps its order, so that each key means the same from item to item. So does a scale.
  if (many && question.type === "choice") options.sort((one, other) => other.probability - one.probability);

  const list = el("div", { class: "options", onkeydown: moveByArrows });
  const draw = (some, whole) => {
    const keyed = whole && digitsAreKeys;
    const key = (index) => (question.type === "noul" ? "YN"[index] : keyed && index < MOST_KEYS && String(index + 1));
    const buttons = some.map((option, index) =>
      optionButton(option, key(index), option.label === question.suggestion, () => onPick(option.label, option.shown)),
    );
    fill(list, buttons);
  };
  draw(options, true);
  return el(
    "div",
    { id: "question", class: "card", role: "group", "aria-labelledby": "asked", tabindex: "-1" },
    heading && el("p", { class: "aside" }, heading),
    el("h3", { id: "asked", class: "text", dir: "auto" }, question.instructions ?? breakable(question.id)),
    note && el("p", { class: "aside" }, note),
    question.reason && el("p", { class: "caution" }, question.reason),
    many && search(options, list, draw),
    list,
  );
}

function optionButton({ shown, description, probability }, key, suggested, onclick) {
  return el(
    "button",
    { class: suggested && "suggested", "aria-keyshortcuts": key, onclick },
    el("kbd", { "aria-hidden": "true" }, key),
    el(
      "span",
      {},
      el("bdi", { class: "name" }, breakable(shown)),
      description && el("small", { dir: "auto" }, description),
    ),
    probability !== null &&
      el("span", { class: "share" }, suggested && el("b", {}, "Suggested "), percent(probability)),
  );
}

function search(options, list, draw) {
  const found = el("p", { class: "aside", role: "status" });
  const input = el("input", {
    id: "search",
    type: "search",
    dir: "auto",
    placeholder: `Type to search ${options.length} options`,
    "aria-label": "Search the options",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    autocapitalize: "off",
    oninput() {
      const query = searchable(input.value);
      const matches = query ? matching(options, query) : options;
      // Digits are typed into the search, so they are no keys here.
      draw(matches, !query);
      list.classList.toggle("searched", Boolean(query));
      const summary = matches.length ? `${matches.length} found. Enter picks the first.` : "No option has these words.";
      found.textContent = query && summary;
    },
    onkeydown(event) {
      if (event.isComposing) return;
      if (event.key === "Enter" && !event.repeat && searchable(input.value)) list.firstChild?.click();
      else if (event.key === "ArrowDown") list.firstChild?.focus();
      else if (event.key === "Escape") input.closest(".card").focus();
      else return;
      event.preventDefault();
    },
  });
  return el("div", { class: "field" }, input, found);
}

/** The very name first, then names that have all the words, then descriptions. "topup" is as good as "top up". */
function matching(options, query) {
  const has = (text) => query.split(" ").every((word) => text.includes(word));
  const joined = (text) => text.replaceAll(" ", "");
  const rank = (option) => {
    const [name, description] = [option.name, option.description ?? ""].map(searchable);
    const exact = [name === query, joined(name) === joined(query)];
    return [...exact, has(name), has(joined(name)), has(`${name} ${description}`)].indexOf(true);
  };
  return options.filter((option) => rank(option) >= 0).sort((one, other) => rank(one) - rank(other));
}

function moveByArrows(event) {
  const { nextSibling, previousSibling } = event.target;
  const next = { ArrowDown: nextSibling, ArrowUp: previousSibling ?? byId("search") }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
}
