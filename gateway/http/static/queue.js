// The queue: one item at a time, which this tab holds under a lease.

import { showAlarms } from "./alarms.js";
import { ApiError, apiKey, call } from "./api.js";
import { deliver } from "./delivery.js";
import { byId, el, fill } from "./dom.js";
import { count } from "./figures.js";
import { parse } from "./json.js";
import { breakable, listed } from "./names.js";
import { obstacle, panel } from "./obstacles.js";
import { isSearched, questionCard } from "./options.js";
import { isElsewhere, pressShortcut, reserveLettersForSearch } from "./shortcuts.js";
import { Sitting } from "./sitting.js";
import { stateCard } from "./state.js";
import { Store } from "./storage.js";
import { NO_TAGS } from "./ticks.js";

const POLL_MILLISECONDS = 5000;
const RANKING_POLL_MILLISECONDS = 1000;
// Nobody reads a question and answers it sooner, so a key that comes sooner was meant for the one before.
const GLANCE_MILLISECONDS = 300;
const OWN_KEY =
  "A reviewer's key shows every item. Any other key shows only those that were sent with it, and may show no audits.";
const AUDIT = "This item was picked at random. No suggestion is shown, so that the answer is your own.";
const RANDOM_ROW = "This row was drawn at random to certify the result, so it has no suggestion.";
const RANKING = "The next rows are being ranked, and will appear here by themselves.";
const USED_UP = "If none comes, every row has been labelled or skipped, or is with someone else. You can then finish.";
const GONE = "that item has been erased, or this key can't see it.";

// Answers stay here until the gateway has them, so that a later visit can send what a closed tab could not.
const unsent = new Store("localStorage", "unsent 1");

const say = (...parts) => fill(byId("status"), parts);
const namesOf = (picks) => listed(picks.map(({ name }) => name));

export class Queue {
  #sitting = new Sitting();
  #item = null;
  #leaseMilliseconds;
  // One action at a time, or a quick second key would answer an item that nobody has seen.
  #busy = false;
  #saving = false;
  #asking = false;
  // Until its result has been seen, so that a key that bounces takes back one label.
  #undoing = false;
  // A timer, while the question is too new to have been read.
  #glance;
  #renewal;
  // Counts actions, so that a late reply to a renewal is not taken for news.
  #turn = 0;
  #lastActive = Date.now();
  #isFromFile = false;
  #onRow;
  // Each is called when no action is left.
  #waiters = [];

  /** `onRow` is called as each item of a file is shown, or the lack of one. */
  constructor(onRow) {
    this.#onRow = onRow;
    byId("skip").onclick = () => this.#answer(() => this.#skip());
    byId("undo").onclick = () => this.#wantUndo();
    document.addEventListener("keydown", pressShortcut);
    for (const type of ["keydown", "pointermove", "pointerdown", "wheel"]) {
      addEventListener(type, () => (this.#lastActive = Date.now()), { passive: true });
    }
    document.addEventListener("visibilitychange", () => {
      this.#lastActive = Date.now();
      this.#renew();
    });
    addEventListener("beforeunload", (event) => this.#saving && event.preventDefault());
    addEventListener("pagehide", () => this.#sitting.vacate());
    // The Back button can bring this page back as it was, after another has gone on with its session.
    addEventListener("pageshow", ({ persisted }) => {
      if (!persisted) return;
      this.#sitting = new Sitting();
      location.reload();
    });
  }

  open() {
    this.#act(async () => {
      for (const answer of unsent.values()) {
        this.#sitting.adopt(answer.session);
        if (answer.session === this.#sitting.session) this.#sitting.remember(answer.id);
        // Only its own session can take it back, and Undo must not take back another in its place.
        else this.#sitting.done = [];
        await this.#save(answer);
      }
      await this.#next();
    });
  }

  /** Resolves once the gateway has every answer, even those to an item whose other questions are still open. */
  async deliverAll() {
    const idle = () => this.#busy && new Promise((resolve) => this.#waiters.push(resolve));
    await idle();
    if (this.#item && this.#sitting.picks.length) this.#act(() => this.#finish());
    await idle();
  }

  async #act(action) {
    if (this.#busy) return;
    this.#turn += 1;
    this.#busy = true;
    this.#showControls();
    try {
      await action();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#item = null;
      this.#sitting.undoWanted = false;
      fill(byId("item"), obstacle(error));
    } finally {
      this.#sitting.store();
      this.#busy = false;
      this.#showControls();
      this.#renewLater();
    }
    if (this.#sitting.undoWanted) this.#wantUndo();
    if (!this.#busy) for (const resolve of this.#waiters.splice(0)) resolve();
  }

  get #takesAnswers() {
    return Boolean(this.#item) && !this.#glance && !this.#busy;
  }

  /** For what a reviewer does to the item on the page. Says whether it was taken. */
  #answer(action) {
    if (!this.#takesAnswers) return false;
    this.#act(action);
    return true;
  }

  /** It is no action, since each of those puts off the lease's renewal. */
  #toggle(toggle) {
    if (!this.#takesAnswers) return false;
    this.#sitting.toggles.push(toggle);
    this.#sitting.store();
    this.#showControls();
    return true;
  }

  #showControls() {
    const waits = this.#busy || Boolean(this.#glance);
    this.#undoing &&= waits;
    byId("item").ariaBusy = waits && !this.#asking;
    byId("skip").ariaDisabled = this.#busy || !this.#item;
    byId("undo").ariaDisabled = this.#asking || !this.#sitting.canUndo;
  }

  async #next() {
    this.#show(await deliver("v1/review/next", this.#body()));
  }

  #body(fields = {}) {
    const { session } = this.#sitting;
    return session ? { session, ...fields } : fields;
  }

  async #pick(pick) {
    const { picks } = this.#sitting;
    picks.push(pick);
    if (picks.length < this.#item.questions.length) this.#drawQuestion();
    else await this.#finish();
  }

  async #finish() {
    const { session, id, picks } = this.#sitting;
    // From here on `unsent` has them.
    Object.assign(this.#sitting, { picks: [], toggles: [] });
    this.#sitting.remember(id);
    const result = await this.#save({ session, id, picks });
    if (result) this.#show(result);
    else await this.#next();
  }

  /** Gives the reply with the session's next item, if the answer was saved. */
  async #save(answer) {
    const { session, id, picks } = answer;
    const body = { session, decision_id: id, labels: new Map(picks.map(({ question, label }) => [question, label])) };
    if (picks.some(({ isNew }) => isNew)) body.new_options = true;
    const send = (more) => deliver("v1/review/label", { ...body, ...more }, "Your answer is kept, and not saved yet.");
    let result;
    unsent.set(id, answer);
    this.#saving = true;
    say("Saving…");
    try {
      result = await this.#sendOrAsk(send, picks);
      if (result) say("Saved: ", ...namesOf(picks));
      else say("Not saved: left to the other reviewer.");
    } catch (error) {
      if (!(error instanceof ApiError) || error.kind === "records_off") throw error;
      say(`Not saved: ${error.status === 404 ? GONE : error.message}`);
    } finally {
      this.#saving = false;
    }
    unsent.delete(id);
    return result;
  }

  /** It overwrites only what the reviewer was told of, and the other may label the item while this one decides. */
  async #sendOrAsk(send, picks, accepted) {
    try {
      return await send();
    } catch (error) {
      if (error.status !== 409) throw error;
      if (error.message === accepted) return send({ overwrite: true });
      return (await this.#insists(error.message, picks)) && this.#sendOrAsk(send, picks, error.message);
    }
  }

  #insists(reason, picks) {
    say();
    return this.#ask(
      "Your answer is not saved yet",
      [el("p", { dir: "auto" }, reason), el("p", {}, "Your answer was: ", el("b", {}, namesOf(picks)))],
      { "Save my answer": true, "Leave it to them": false },
    );
  }

  /** An Undo that was waiting is dropped, since the reviewer now chooses afresh. */
  async #ask(title, content, choices) {
    this.#sitting.undoWanted = false;
    this.#asking = true;
    this.#showControls();
    const choice = await new Promise((resolve) => {
      const buttons = Object.entries(choices).map(([text, value]) =>
        el("button", { onclick: () => resolve(value) }, text),
      );
      fill(byId("item"), panel(title, content, el("div", { class: "line" }, buttons)));
      byId("item").firstChild.focus();
    });
    this.#asking = false;
    this.#showControls();
    return choice;
  }

  async #skip() {
    const { id, picks } = this.#sitting;
    // The questions that were answered are saved, and the rest wait.
    if (picks.length) return this.#finish();
    this.#sitting.remember(id);
    await this.#move("skip", id);
    say(this.#sitting.id === id ? "Nothing else is free to review." : "Skipped.");
  }

  /** One that comes during a save waits for it. */
  #wantUndo() {
    const possible = this.#sitting.canUndo && !this.#asking && !this.#undoing;
    this.#sitting.undoWanted = possible && this.#busy;
    if (!possible) return;
    if (this.#busy) return say("This will be undone as soon as the gateway replies.");
    this.#undoing = true;
    this.#act(() => this.#undo());
  }

  async #undo() {
    const { picks, toggles, done } = this.#sitting;
    if (toggles.length && this.#item) {
      say("Undone: ", ...listed([toggles.pop().name ?? NO_TAGS.shown]));
      return this.#drawQuestion();
    }
    if (picks.length && this.#item) {
      say("Undone: ", ...namesOf([picks.pop()]));
      return this.#drawQuestion();
    }
    // They belong to an item that an obstacle hides.
    if (this.#sitting.hasBegun) return this.#next();
    const id = done.at(-1);
    const refusal = await this.#move("undo", id);
    done.pop();
    if (refusal) say(`That can't be undone: ${refusal.status === 404 ? GONE : refusal.message}`);
    else say(this.#sitting.id === id ? "Undone. Here it is again." : "Undone. The label that you replaced is back.");
  }

  /** Gives the gateway's refusal, if any. Either way, the session's item is then shown. */
  async #move(action, id) {
    try {
      this.#show(await deliver(`v1/review/${action}`, this.#body({ decision_id: id })));
      return undefined;
    } catch (error) {
      if (![403, 404, 409].includes(error.status)) throw error;
      await this.#next();
      return error;
    }
  }

  #show({ reply, text }) {
    const { session, item } = reply;
    const id = item?.decision_id;
    const { picks } = this.#sitting;
    const continues = id === this.#sitting.id && picks.length < item?.questions.length;
    Object.assign(this.#sitting, { session, id }, !continues && { picks: [], toggles: [] });
    this.#item = item;
    this.#leaseMilliseconds = reply.lease_seconds * 1000;
    this.#isFromFile = reply.is_from_file;
    if (this.#isFromFile) this.#onRow();
    this.#showWaiting(reply);
    if (!item) return this.#allowGlance();
    // This copy has the state's own order of keys, and all its digits.
    const state = parse(text).get("item").get("state");
    fill(byId("item"), stateCard(item, state, this.#isFromFile), el("div", { id: "questions" }));
    reserveLettersForSearch(item.questions.some(isSearched));
    this.#drawQuestion();
    if (isElsewhere()) return;
    if (document.activeElement !== byId("key")) byId("state").focus({ preventScroll: true });
    // On a phone, the last item's options were below where this one starts.
    if (byId("item").getBoundingClientRect().top < 0) byId("queue-view").scrollIntoView();
  }

  #showWaiting({ waiting, item, alarms }) {
    if (this.#isFromFile) return item || this.#showRanking();
    byId("waiting").textContent = `${count(waiting)} waiting`;
    showAlarms(alarms);
    if (item) return;
    const why = waiting ? "Other reviewers have all that is waiting." : "No answer is waiting for a person.";
    if (byId("item").querySelector(".panel p")?.textContent === why) return;
    fill(byId("item"), panel("Nothing to review", why, "New items appear here by themselves.", apiKey() && OWN_KEY));
  }

  #showRanking() {
    if (byId("item").querySelector(".panel p")?.textContent === RANKING) return;
    fill(byId("item"), panel("Looking for the next row", RANKING, USED_UP));
  }

  #drawQuestion() {
    const { questions, blind } = this.#item;
    const { picks } = this.#sitting;
    const question = questions[picks.length];
    this.#sitting.toggles = this.#sitting.toggles.filter((toggle) => toggle.question === question.id);
    const card = questionCard(question, {
      heading: questions.length > 1 && `Question ${picks.length + 1} of ${questions.length}`,
      note: blind && (this.#isFromFile ? RANDOM_ROW : AUDIT),
      toggled: this.#sitting.toggles.map(({ name }) => name),
      onToggle: (name) => this.#toggle({ question: question.id, name }),
      onPick: (pick) => this.#answer(() => this.#pick({ question: question.id, ...pick })),
    });
    const answered = picks.map((pick, index) =>
      el(
        "p",
        { class: "card answered" },
        el("bdi", {}, questions[index].instructions ?? breakable(pick.question)),
        el("b", {}, namesOf([pick])),
      ),
    );
    const had = byId("questions").hasChildNodes();
    fill(byId("questions"), answered, card);
    if (had) card.focus();
    this.#allowGlance();
  }

  #allowGlance() {
    clearTimeout(this.#glance);
    this.#glance = setTimeout(() => {
      this.#glance = undefined;
      this.#showControls();
    }, GLANCE_MILLISECONDS);
  }

  #renewLater() {
    clearTimeout(this.#renewal);
    if (!this.#leaseMilliseconds) return;
    const poll = this.#isFromFile ? RANKING_POLL_MILLISECONDS : POLL_MILLISECONDS;
    this.#renewal = setTimeout(() => this.#renew(), this.#item ? this.#leaseMilliseconds / 3 : poll);
  }

  /** Keeps the lease, or looks for new items. A reviewer who has walked away lets the lease run out. */
  async #renew() {
    this.#renewLater();
    const away = document.hidden || byId("queue-view").hidden;
    const idle = this.#item && Date.now() - this.#lastActive > this.#leaseMilliseconds;
    if (this.#busy || away || idle || !this.#leaseMilliseconds) return;
    const turn = this.#turn;
    // The next renewal tries again, and an action reports what is wrong.
    const result = await call("v1/review/next", { body: this.#body() }).catch(() => null);
    if (!result || turn !== this.#turn) return;
    if (result.reply.item?.decision_id === this.#item?.decision_id) this.#showWaiting(result.reply);
    else if (!this.#item) this.#act(() => this.#show(result));
    // With answers begun, the item stays, and saving them settles whose it is.
    else if (!this.#sitting.hasBegun) this.#act(() => this.#moveOn());
  }

  // Swapping the item unasked would let a key that was meant for the old one answer the new.
  async #moveOn() {
    await this.#ask("This item is no longer yours", ["Someone else has it now, or has labelled it."], {
      Continue: true,
    });
    await this.#next();
  }
}
