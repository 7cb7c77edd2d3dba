// The request, shown as a form or as JSON. Only the view that is showing holds the truth.

import { byId } from "./dom.js";
import { draftOf, requestOf } from "./draft.js";
import { Form } from "./form.js";
import { JsonError, format, lineAt, parse } from "./json.js";
import { Problems, nearest } from "./problems.js";

export class Editor {
  #form;
  #json = byId("json");
  #view = "form";

  constructor(onEdit) {
    this.#form = new Form(byId("form"), onEdit);
    byId("request").addEventListener("input", onEdit);
  }

  /** Throws Problems. */
  read() {
    if (this.#view === "form") return requestOf(this.#form.draft);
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

  load(request, view = this.#view) {
    this.restore(view === "form" ? { view, draft: draftOf(request) } : { view, text: format(request) });
  }

  switchTo(view) {
    if (view !== this.#view) this.load(this.read(), view);
  }

  snapshot() {
    return { view: this.#view, draft: this.#form.draft, text: this.#json.value };
  }

  restore({ view, draft, text }) {
    if (view === "form") this.#form.show(draft);
    else this.#json.value = text;
    this.#view = view;
    byId("form").hidden = view !== "form";
    byId("json-view").hidden = view !== "json";
    for (const name of ["form", "json"]) byId(`show-${name}`).setAttribute("aria-pressed", name === view);
  }

  /** Gives a problem its `control`, if one is at fault. */
  locate(problem) {
    if (!problem.path && !problem.field) return problem;
    if (this.#view === "form") return this.#form.locate(problem) ?? problem;
    const text = this.#json.value;
    const places = [];
    parse(text, (path, offset) => places.push({ path, offset }));
    const { offset } = nearest(places, problem.path);
    const where = [`Line ${lineAt(text, offset)}`, problem.path.join(".")].filter(Boolean).join(", ");
    return { control: this.#json, offset, message: `${where}: ${problem.message}` };
  }
}
