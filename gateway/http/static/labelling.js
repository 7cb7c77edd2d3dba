// The page while it serves a file's rows: it keeps the progress fresh, and starts the fit.

import { ApiError, call } from "./api.js";
import { confirmFinish } from "./confirmation.js";
import { byId } from "./dom.js";
import { showProgress } from "./progress.js";
import { showResult } from "./result.js";

const POLL_MILLISECONDS = 3000;
const FITTING_POLL_MILLISECONDS = 1000;
const TIMEOUT_MILLISECONDS = 20_000;

const FINISH = "Finish and write the profile";

const callBriefly = (path, body) => call(path, { body, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
const backToItem = () => (byId("state") ?? byId("item").firstChild)?.focus();

export class Labelling {
  #queue;
  #timer;
  // Replies can overtake each other, and an earlier one must not replace a later.
  #asked = 0;
  #answered = 0;
  #shownText;
  #fitting = false;
  #finishing = false;

  constructor(queue) {
    this.#queue = queue;
    document.body.classList.add("from-file");
    document.title = document.title.replace("Review", "Label");
    document.querySelector("h1").lastChild.data = "Label";
    for (const link of document.querySelectorAll('nav [href^="#"]')) link.hidden = true;
    byId("queue-title").textContent = "Rows";
    byId("finish").hidden = byId("progress").hidden = false;
    byId("finish").onclick = () => this.#wantFinish();
    for (const id of ["finish", "result"])
      byId(id).addEventListener("keydown", ({ key }) => key === "Escape" && backToItem());
    document.addEventListener("visibilitychange", () => this.refresh());
  }

  /** Nothing waits for it, and it never fails: the next one tries again. */
  async refresh() {
    clearTimeout(this.#timer);
    if (document.hidden) return;
    try {
      await this.#load();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      byId("stale").hidden = false;
    }
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.refresh(), this.#fitting ? FITTING_POLL_MILLISECONDS : POLL_MILLISECONDS);
  }

  async #load() {
    const turn = ++this.#asked;
    const { reply, text } = await callBriefly("v1/review/progress");
    if (turn < this.#answered) return reply;
    this.#answered = turn;
    byId("stale").hidden = true;
    if (text !== this.#shownText) showProgress(reply);
    this.#shownText = text;
    this.#showResult(reply.result);
    return reply;
  }

  #showResult(result) {
    this.#fitting = result?.state === "fitting";
    showResult(result);
    this.#showButton();
  }

  #showButton() {
    byId("finish").ariaDisabled = this.#fitting || this.#finishing;
    if (!this.#finishing) byId("finish").textContent = this.#fitting ? "Fitting…" : FINISH;
  }

  async #wantFinish() {
    if (this.#fitting || this.#finishing) return;
    this.#finishing = true;
    this.#showButton();
    try {
      await this.#finish();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      byId("status").textContent = `Not finished: ${error.message}`;
    } finally {
      this.#finishing = false;
      this.#showButton();
      this.refresh();
    }
  }

  async #finish() {
    byId("finish").textContent = "Saving your labels…";
    await this.#queue.deliverAll();
    byId("finish").textContent = FINISH;
    const progress = await this.#load();
    const isRepeated = ["certified", "uncertified"].includes(progress.result?.state);
    if ((!progress.is_enough || isRepeated) && !(await confirmFinish(progress))) return backToItem();
    // Never sent again unasked, since each finish makes the next one stricter.
    await callBriefly("v1/review/finish", {});
    this.#answered = ++this.#asked;
    this.#showResult({ state: "fitting", lines: [], commands: [] });
    byId("result").focus();
  }
}
