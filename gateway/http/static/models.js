// The gateway's models: the choice among them, whether they are ready, and their profiles.

import { ApiError, apiKey, call } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { parse } from "./json.js";

const ALIAS = "jev-latest";
const RETRY_MILLISECONDS = 2000;

export class Models {
  #cards = [];
  #defaultName;
  #trouble = "";
  #locked = false;
  #chosen = "";
  #asking;
  #timer;
  #onNews;

  constructor(onNews) {
    this.#onNews = onNews;
    document.addEventListener("visibilitychange", () => document.hidden || this.refresh());
    byId("key").addEventListener("input", () => this.#refreshIn(400));
  }

  get needsKey() {
    return this.#locked || Boolean(apiKey());
  }

  get ready() {
    return !this.#trouble && this.#card?.get("x_ready") !== false;
  }

  /** The chosen model's, as a Map. */
  get profile() {
    return this.#card?.get("x_profile");
  }

  /** The chosen model has no language model, so it answers only its profile's questions. */
  get profileOnly() {
    return this.#card?.get("x_profile_only") === true;
  }

  get listed() {
    return this.#cards.length > 0;
  }

  get #card() {
    return this.#cards.find((card) => card.get("name") === (this.#chosen || this.#defaultName));
  }

  /** Takes the request's `model`, which is empty for the default. */
  choose(name) {
    if (name === this.#chosen) return;
    this.#chosen = name;
    this.#draw();
  }

  async refresh() {
    clearTimeout(this.#timer);
    this.#asking?.abort();
    const { signal } = (this.#asking = new AbortController());
    try {
      // This one needs no key.
      const { model } = (await call("ready", { signal })).reply;
      this.#defaultName ??= model;
      this.#cards = parse((await call("v1/models", { signal })).text).get("models");
      const alias = this.#cards.find((card) => card.get("name") === ALIAS)?.get("description");
      this.#defaultName = this.#names.find((name) => alias === `An alias of ${name}.`) ?? model;
      this.#trouble = "";
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (signal.aborted) return;
      this.#locked ||= error.status === 401;
      this.#trouble = { 401: "", 503: "The model is not ready." }[error.status] ?? "The gateway can't be reached.";
    }
    if (this.#trouble || this.#cards.some((card) => card.get("x_ready") === false)) this.#refreshIn(RETRY_MILLISECONDS);
    this.#draw();
  }

  #refreshIn(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => document.hidden || this.refresh(), milliseconds);
  }

  get #names() {
    return this.#cards.map((card) => card.get("name")).filter((name) => name !== ALIAS);
  }

  #draw() {
    const others = this.#names.filter((name) => name !== this.#defaultName);
    const values = [...new Set(["", ...others, this.#chosen])];
    const suffix = others.length ? " (default)" : "";
    const label = (value) => value || (this.#defaultName ? this.#defaultName + suffix : "The default model");
    const select = byId("model");
    const options = values.map((value) => el("option", { value }, label(value)));
    // Drawing the same list again would close it while it is open.
    if (select.textContent !== values.map(label).join("")) fill(select, options);
    select.value = this.#chosen;
    const locked = this.#locked && !this.#cards.length && "Enter the API key to see the models and profiles.";
    const note = this.#trouble || (this.ready ? locked || this.#card?.get("description") : "The model is not ready.");
    if (byId("model-note").textContent !== (note ?? "")) byId("model-note").textContent = note ?? "";
    byId("model-note").classList.toggle("problem", !this.ready);
    this.#onNews();
  }
}
