// One question of an item: its options as buttons, each with a key. A press picks an option, or ticks a tag.

import { byId, el, fill } from "./dom.js";
import { percent } from "./figures.js";
import { breakable, distinguish } from "./names.js";
import { namingField, newOption, remindOfName, spoken } from "./naming.js";
import { endSearch, searchField } from "./search.js";
import { NO_TAGS, Ticks } from "./ticks.js";

const MOST_KEYS = 9;

export const isSearched = ({ options, new_options: added }) => options.length + added.length > MOST_KEYS;

const hasNames = ({ type }) => type === "choice" || type === "tags";

/**
 * `onPick` gets the answer's `label`, its `name` as shown, and whether it `isNew` to the question. `onToggle` gets the
 * name of a tag, and `toggled` has the earlier ones. Both say whether they took it.
 */
export function questionCard(question, { heading, note, toggled, onToggle, onPick }) {
  const { type, suggestion } = question;
  const options = optionsOf(question, toggled);
  const save = (tags) => remindOfName() || onPick(answerWithTags(tags));
  const ticks = type === "tags" && new Ticks(options, suggestion, toggled, save);
  const noun = ticks ? "tag" : "option";
  const many = isSearched(question);
  const beginsAName = (pattern) => many && options.some(({ name }) => pattern.test(name));
  // The first digit of a name such as "401k" would otherwise pick the fourth option.
  const digitsAreKeys = !beginsAName(/^\s*\d/);
  const list = el("div", { class: ticks ? "options tags" : "options" });
  // The latest button of each option.
  const buttons = new Map();

  function button(option, key) {
    const made = optionButton(option, key, isSuggested(option, question), () => press(option));
    if (ticks) makeCheckbox(made, ticks.has(option));
    buttons.set(option, made);
    return made;
  }

  function draw(some, whole) {
    const keyed = whole && digitsAreKeys;
    const key = (index) => (type === "noul" ? "YN"[index] : keyed && index < MOST_KEYS && String(index + 1));
    // Among the results of a search, it would read as "none of those found".
    if (none) none.hidden = !whole;
    fill(list, some.map((option, index) => button(option, key(index))));
  }

  function press(option) {
    if (!ticks) return onPick({ label: option.label, name: spoken(option), isNew: option.isNew });
    if (!onToggle(option.name)) return false;
    if (option !== NO_TAGS && !options.includes(option)) {
      options.push(option);
      draw(options, true);
    }
    ticks.toggle(option);
    for (const [one, box] of buttons) box.ariaChecked = ticks.has(one);
    if (byId("search")?.value) endSearch();
    return true;
  }

  function takeName(option) {
    if (!ticks) return press(option);
    // Adding a tag that is ticked already must not untick it.
    if (!ticks.has(option) && !press(option)) return false;
    endSearch();
    return true;
  }

  const verbFor = (option) => (!ticks ? "picks" : ticks.has(option) ? "unticks" : "ticks");
  const none = ticks && el("div", { class: "options none" }, button(NO_TAGS, !beginsAName(/^\s*0/) && "0"));
  draw(options, true);
  return el(
    "div",
    { id: "question", class: "card", role: "group", "aria-labelledby": "asked", tabindex: "-1", onkeydown: moveByArrows },
    heading && el("p", { class: "aside" }, heading),
    el("h3", { id: "asked", class: "text", dir: "auto" }, question.instructions ?? breakable(question.id)),
    ticks && el("p", { class: "aside" }, "Tick every tag that applies, and then save."),
    note && el("p", { class: "aside" }, note),
    question.reason && el("p", { class: "caution" }, question.reason),
    many && searchField(options, { noun, list, draw, verbFor }),
    list,
    none,
    hasNames(question) && namingField(options, { noun, action: ticks ? "Add it" : "Answer with it", onName: takeName }),
    ticks && ticks.foot,
  );
}

/** The question's own, then those that others have added, and then this reviewer's. */
function optionsOf(question, toggled) {
  const own = [...question.options];
  // A short list keeps its order, so that each key means the same from item to item. So does a scale.
  if (own.length > MOST_KEYS && hasNames(question)) own.sort((one, other) => other.probability - one.probability);
  // The gateway lists the latest first, which would move their keys at every use.
  const added = new Set([...question.new_options.toSorted(), ...toggled]);
  for (const { name } of [...own, NO_TAGS]) added.delete(name);
  const options = [...own, ...[...added].map(newOption)];
  const names = distinguish(options.map(({ name }) => name));
  return options.map((option, index) => ({ ...option, shown: names[index] }));
}

function isSuggested(option, { suggestion }) {
  if (!Array.isArray(suggestion)) return option.label === suggestion;
  return option === NO_TAGS ? !suggestion.length : suggestion.includes(option.label);
}

const answerWithTags = (tags) => ({
  label: tags.map(({ label }) => label),
  // Commas part the answers of an item.
  name: tags.map(spoken).join(" + ") || "no tags",
  isNew: tags.some(({ isNew }) => isNew),
});

function optionButton({ shown, description, probability, isNew }, key, suggested, onclick) {
  const remarks = [
    isNew && el("b", {}, "New"),
    suggested && el("b", {}, "Suggested "),
    probability !== null && percent(probability),
  ];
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
    remarks.some(Boolean) && el("span", { class: "share" }, remarks),
  );
}

function makeCheckbox(button, checked) {
  button.setAttribute("role", "checkbox");
  button.ariaChecked = checked;
  button.append(el("span", { class: "box", "aria-hidden": "true" }));
}

function moveByArrows(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.isComposing) return;
  const stops = [...event.currentTarget.querySelectorAll("#search, .options:not([hidden]) button, #add")];
  const next = stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
}
