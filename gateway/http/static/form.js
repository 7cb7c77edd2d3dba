// The form: a view of a draft, which it edits in place.

import { el, fill } from "./dom.js";
import { NOUNS, TYPES, blankOption, blankQuestion, cell, editableCopy, hasOptions } from "./draft.js";
import { fittedParts } from "./fitted.js";
import { hintsFor } from "./hints.js";
import { asText } from "./json.js";
import { hasLongName } from "./names.js";
import { describe, nearest, reveal, unmark } from "./problems.js";
import {
  REQUEST_FIELDS,
  combineSelect,
  explainBox,
  isShowable,
  usesWindows,
  windowTokensInput,
  windowsBox,
} from "./reading.js";

const MOST_UNFOLDED = 12;

export class Form {
  #root;
  #onEdit;
  // Keyed by the part of the draft that each edits or extends, or by the name of a request's field.
  #controls = new Map();
  #removers = new WeakMap();
  // The ids of the questions whose long lists are open.
  #unfolded = new Set();
  #profile = { known: new Map(), only: false };
  // Each draws a part of the form that depends on the profile.
  #profileViews = [];

  constructor(root, onEdit) {
    this.#root = root;
    this.#onEdit = onEdit;
    root.addEventListener("input", () => this.#hint());
  }

  /** `known` has the profile's questions by id. With `only`, the model answers no others. */
  useProfile(known, only) {
    this.#profile = { known, only };
    for (const draw of this.#profileViews) draw();
    this.#hint();
  }

  show(draft) {
    const { state, questions, others } = draft;
    // The page is shorter while the cards are off it, and the browser would scroll up to match.
    const scrolled = scrollY;
    this.#profileViews = [];
    // A browser takes seconds to lay out a state of megabytes, so its box stays on the page if it can.
    const kept = this.#controls.get(state);
    this.draft = draft;
    this.#controls = new Map(kept && [[state, kept]]);
    if (!kept) this.#root.replaceChildren(this.#state(state));
    const stateCard = this.#root.firstChild;
    unmark(stateCard);
    for (const old of this.#root.querySelectorAll(".reading, .question, .tail")) old.remove();
    stateCard.append(this.#reading(others));
    const add = this.#adder(
      "Add a question",
      questions,
      () => blankQuestion(this.#freshId()),
      (one) => one.id,
    );
    this.#followProfile(() => (add.firstChild.hidden = this.#profile.only));
    const controlled = REQUEST_FIELDS.filter((name) => isShowable(others, name));
    this.#root.append(
      ...questions.map((question, index) => this.#card(question, index)),
      el("div", { class: "tail" }, add, this.#others(others, ["model", ...controlled])),
    );
    this.#hint();
    scrollTo(scrollX, scrolled);
  }

  #followProfile(draw) {
    this.#profileViews.push(draw);
    draw();
  }

  #hint() {
    for (const note of this.#root.querySelectorAll(".hint")) note.remove();
    for (const [part, text] of hintsFor(this.draft, this.#profile.known))
      describe(this.#controls.get(part), el("p", { class: "hint" }, text));
  }

  /** The control at fault, if the form has one. */
  locate({ field, path, message, ...rest }) {
    const place = field ? { field } : nearest(this.#places(), path);
    const control = this.#controls.get(place?.field);
    if (!control) return undefined;
    if (place.field instanceof Map) message = `“${place.path.at(-1)}”: ${message} The JSON view can change it.`;
    return { ...rest, control, message };
  }

  *#places() {
    const { state, questions, others } = this.draft;
    const beyond = (map, at) => [...map.keys()].map((key) => ({ path: [...at, key], field: map }));
    yield { path: ["state"], field: state };
    yield { path: ["questions"], field: questions };
    for (const name of REQUEST_FIELDS) if (isShowable(others, name)) yield { path: [name], field: name };
    yield* beyond(others, []);
    for (const question of questions) {
      const at = ["questions", question.id.text];
      yield { path: at, field: question.id };
      yield* beyond(question.others, at);
      if (question.use !== undefined) continue;
      yield { path: [...at, "instructions"], field: question.instructions };
      if (question.type === "noul") {
        yield* Object.entries(question.sides).map(([side, field]) => ({ path: [...at, "criteria", side], field }));
      }
      if (hasOptions(question.type)) {
        yield { path: [...at, "criteria"], field: question.options };
        for (const { name, description } of question.options) {
          const field = description.text.length > name.text.length ? description : name;
          yield { path: [...at, "criteria", name.text], field };
        }
      }
      if (question.type === "score") {
        yield { path: [...at, "criteria"], field: question.levels };
        yield* question.levels.map((field, index) => ({ path: [...at, "criteria", index], field }));
      }
    }
  }

  #freshId() {
    const taken = new Set(this.draft.questions.map((question) => question.id.text));
    let number = taken.size + 1;
    while (taken.has(`question_${number}`)) number += 1;
    return `question_${number}`;
  }

  // Drawing anew drops the focus, so every change of structure says where it goes next.
  #redraw(focused) {
    this.show(this.draft);
    reveal(this.#controls.get(focused));
    this.#onEdit();
  }

  #state(state) {
    return el(
      "div",
      { class: "card state" },
      el("div", { class: "line" }, el("h3", {}, "State"), this.#jsonSwitch(state)),
      this.#text(state, "State", "What the questions are about"),
    );
  }

  #reading(others) {
    // The editor hears of a tick by itself, so this reports no edit.
    const redraw = (name) => () => {
      this.show(this.draft);
      reveal(this.#controls.get(name));
    };
    const sized = usesWindows(others) && isShowable(others, "window_tokens");
    return el(
      "div",
      { class: "reading" },
      this.#labelled("explain", explainBox(others, redraw("explain")), "Explain the answers"),
      this.#labelled("overflow", windowsBox(others, redraw("overflow")), "Read a long state in windows"),
      sized && this.#labelled("window_tokens", windowTokensInput(others), "Tokens in a window"),
    );
  }

  #combine(question) {
    const { others } = question;
    if (!(others.has("combine") ? isShowable(others, "combine") : usesWindows(this.draft.others))) return null;
    return el("label", { class: "setting" }, "Of the windows' answers, take", combineSelect(question, this.#onEdit));
  }

  #labelled(name, control, label) {
    this.#controls.set(name, control);
    const content = control.type === "checkbox" ? [control, label] : [label, control];
    return el("div", { class: "field" }, el("label", { class: "setting" }, content));
  }

  #jsonSwitch(field) {
    const flip = (event) => {
      field.json = event.target.checked;
      this.#controls.get(field).classList.toggle("code", field.json);
    };
    const box = el("input", { type: "checkbox", checked: field.json, oninput: flip });
    return el("label", { class: "as-json" }, box, "Send as JSON");
  }

  #card(question, index) {
    const [control, ...rest] = question.use === undefined ? this.#own(question) : this.#fitted(question, index);
    const remover = this.#remover(`Remove question ${index + 1}`, this.draft.questions, index);
    return el(
      "div",
      { class: "card question", role: "group", "aria-label": `Question ${index + 1}` },
      el("div", { class: "row head" }, this.#text(question.id, "Id", "id", "input"), control, remover),
      ...rest,
    );
  }

  /** The control beside the id, and then the rest of the card. */
  #fitted(question, index) {
    const wire = () => this.#profile.known.get(question.use);
    const edit = () => this.#redraw((this.draft.questions[index] = editableCopy(question, wire())));
    const copy = el("button", { onclick: edit }, "Edit a copy");
    const body = el("div", { class: "fitted" });
    this.#followProfile(() => {
      copy.hidden = this.#profile.only || !wire();
      fill(body, fittedParts(question.use, wire()));
    });
    return [copy, body, this.#others(question.others, [])];
  }

  #own(question) {
    const retype = (event) => {
      question.type = event.target.value;
      this.#redraw(question);
    };
    const types = Object.entries(TYPES).map(([value, name]) =>
      el("option", { value, selected: value === question.type }, name),
    );
    const type = el("select", { "aria-label": "Type", onchange: retype }, types);
    this.#controls.set(question, type);
    return [
      type,
      this.#text(question.instructions, "The question", "The question"),
      this.#criteria(question),
      this.#combine(question),
      this.#others(question.others, isShowable(question.others, "combine") ? ["combine"] : []),
    ];
  }

  #criteria({ id, type, options, levels, sides }) {
    if (type === "noul") {
      return el(
        "div",
        { class: "row sides" },
        this.#text(sides.true, "What yes means", "What yes means (optional)"),
        this.#text(sides.false, "What no means", "What no means (optional)"),
      );
    }
    if (hasOptions(type)) {
      const noun = NOUNS[type];
      const [title, add] = type === "tags" ? ["Tag", "Add a tag"] : ["Option", "Add an option"];
      const classes = hasLongName(options.map(({ name }) => name.text)) ? "row option long-names" : "row option";
      const rows = options.map(({ name, description }, index) =>
        el(
          "div",
          { class: classes },
          this.#text(name, `${title} ${index + 1}`, title, "input"),
          this.#text(description, `Description of ${noun} ${index + 1}`, "Description (optional)"),
          this.#remover(`Remove ${noun} ${index + 1}`, options, index),
        ),
      );
      return [...this.#folded(rows, id, noun), this.#adder(add, options, blankOption, (option) => option.name)];
    }
    const rows = levels.map((level, index) =>
      el(
        "div",
        { class: "row level" },
        el("span", { "aria-hidden": "true" }, String(index)),
        this.#text(level, `Level ${index}`, index ? "A higher level" : "The lowest level"),
        this.#remover(`Remove level ${index}`, levels, index),
      ),
    );
    return [...rows, this.#adder("Add a level", levels, cell, (level) => level)];
  }

  #folded(rows, id, noun) {
    if (rows.length <= MOST_UNFOLDED) return rows;
    const rest = rows.splice(MOST_UNFOLDED / 2);
    const ontoggle = ({ target }) => this.#unfolded[target.open ? "add" : "delete"](id.text);
    const summary = el("summary", {}, `${rest.length} more ${noun}s`);
    return [...rows, el("details", { class: "more", open: this.#unfolded.has(id.text), ontoggle }, summary, rest)];
  }

  #text(field, label, placeholder, tag = "textarea") {
    const control = el(tag, {
      "aria-label": label,
      placeholder,
      class: field.json && "code",
      rows: tag === "textarea" && "1",
      dir: tag === "input" && "auto",
      spellcheck: "false",
      autocapitalize: "off",
      oninput: () => (field.text = control.value),
    });
    control.value = field.text;
    // Other fields are rarely JSON, so they get the switch only when they came as JSON.
    return this.#field(field, control, field.json && field !== this.draft.state && this.#jsonSwitch(field));
  }

  #field(part, control, beside) {
    this.#controls.set(part, control);
    return el("div", { class: "field" }, control, beside);
  }

  #adder(label, list, make, firstField) {
    const add = () => {
      list.push(make());
      this.#redraw(firstField(list.at(-1)));
    };
    const plus = el("span", { "aria-hidden": "true" }, "+ ");
    return this.#field(list, el("button", { class: "quiet", onclick: add }, plus, label));
  }

  #remover(label, list, index) {
    const remove = () => {
      list.splice(index, 1);
      this.show(this.draft);
      // What took its place is where the user is looking. The button that adds one may be far below.
      const adder = this.#controls.get(list);
      const next = this.#removers.get(list[index]) ?? (adder.hidden ? this.#removers.get(list.at(-1)) : adder);
      next?.focus({ preventScroll: true });
      this.#onEdit({ removal: true });
    };
    const button = el("button", { class: "remove", "aria-label": label, title: label, onclick: remove }, "×");
    this.#removers.set(list[index], button);
    return button;
  }

  #others(others, shownElsewhere) {
    const shown = new Map([...others].filter(([name]) => !shownElsewhere.includes(name)));
    if (!shown.size) return null;
    const text = `Also sent, and edited as JSON: ${asText(shown)}`;
    return this.#field(others, el("p", { class: "others", tabindex: "-1" }, text));
  }
}
