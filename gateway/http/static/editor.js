// The request, shown as a form or as JSON. Only the view that is showing holds the truth.

import { byId } from "./dom.js";
import { draftOf, isFitted, keepHidden, packDraft, requestOf, unpackDraft } from "./draft.js";
import { Form } from "./form.js";
import { JsonError, asText, format, lineAt, parse } from "./json.js";
import { Problems, nearest } from "./problems.js";
import { setOrDelete } from "./reading.js";

const TITLE_LENGTH = 40;

export class Editor {
  view = "form";
  #form;
  #json = byId("json");

  /** `onEdit` may be told the `group` of edits that this one belongs to, or that it was a `removal`. */
  constructor(onEdit) {
    this.#form = new Form(byId("form"), onEdit);
    for (const id of ["form", "json"]) {
      // A list of types reports its own change.
      byId(id).addEventListener("input", ({ target }) => target.matches("select") || onEdit({ group: target }));
    }
  }

  /** Throws Problems. */
  read() {
    if (this.view === "form") return requestOf(this.#form.draft);
    let request;
    try {
      request = parse(this.#json.value);
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      throw new Problems([{ control: this.#json, message: error.message, offset: error.offset }]);
    }
    if (request instanceof Map) return request;
    throw new Problems([{ control: this.#json, message: 'Write an object with "state" and "questions".' }]);
  }

  /** A field of the request, even of an unfinished one. While the JSON is broken, the form's stands in. */
  peek(name) {
    try {
      if (this.view === "json") return this.read().get(name);
    } catch (error) {
      if (!(error instanceof Problems)) throw error;
    }
    return requestOf(this.#form.draft, { unfinished: true }).get(name);
  }

  useProfile(known, only) {
    this.#form.useProfile(known, only);
  }

  /** For each question, whether it has `use`, and whether it is one of those `known`. */
  questionsAmong(known) {
    let { draft } = this.#form;
    try {
      if (this.view === "json") draft = draftOf(this.read());
    } catch (error) {
      if (!(error instanceof Problems)) throw error;
    }
    return draft.questions.map((one) => ({ byName: one.use !== undefined, fitted: isFitted(one, known) }));
  }

  /** The form's controls that keep the request from being sent. */
  faultyControls() {
    try {
      if (this.view === "form") this.read();
      return [];
    } catch (error) {
      if (!(error instanceof Problems)) throw error;
      return error.list.map((problem) => this.locate(problem).control);
    }
  }

  get model() {
    return asText(this.peek("model") ?? "");
  }

  get title() {
    const letters = [...asText(this.peek("state") ?? "").slice(0, 400).replace(/\s+/g, " ").trim()];
    return letters.slice(0, TITLE_LENGTH).join("") + (letters.length > TITLE_LENGTH ? "…" : "") || "No state";
  }

  /** Sets a field of the request, or removes it if `value` is empty. Throws Problems. */
  setField(name, value) {
    const fields = this.view === "form" ? this.#form.draft.others : this.read();
    setOrDelete(fields, name, value);
    if (this.view === "json") this.#json.value = format(fields);
    else this.#form.show(this.#form.draft);
  }

  load(request) {
    this.#show(this.view, draftOf(request));
  }

  switchTo(view) {
    const { draft } = this.#form;
    // JSON can't hold all that the form does, such as blank rows and the options of a question's other types.
    if (view === "json" || this.#json.value === textOf(draft)) this.#show(view, draft);
    else this.#show(view, keepHidden(draftOf(this.read()), draft));
  }

  /** Text that `restore` takes. */
  snapshot() {
    const text = this.view === "json" ? this.#json.value : undefined;
    return JSON.stringify({ view: this.view, draft: packDraft(this.#form.draft), text });
  }

  restore(snapshot) {
    const { view, draft, text } = JSON.parse(snapshot);
    this.#show(view, unpackDraft(draft), text);
  }

  #show(view, draft, text = textOf(draft)) {
    this.#form.show(draft);
    this.#json.value = text;
    this.view = view;
    byId("form").hidden = view !== "form";
    byId("json-view").hidden = view !== "json";
    for (const name of ["form", "json"]) byId(`show-${name}`).setAttribute("aria-pressed", name === view);
  }

  /** Gives a problem its `control`, if one is at fault. */
  locate(problem) {
    if (!problem.path && !problem.field) return problem;
    if (this.view === "form") return this.#form.locate(problem) ?? problem;
    const text = this.#json.value;
    const places = [];
    parse(text, (path, offset) => places.push({ path, offset }));
    const { offset } = nearest(places, problem.path);
    const where = [`Line ${lineAt(text, offset)}`, problem.path.join(".")].filter(Boolean).join(", ");
    return { ...problem, control: this.#json, offset, message: `${where}: ${problem.message}` };
  }
}

const textOf = (draft) => format(requestOf(draft, { unfinished: true }));
