// The queue: one item at a time, which this tab holds under a lease.

import { ApiError, apiKey, call } from "./api.js";
import { deliver } from "./delivery.js";
import { byId, el, fill, isTyping } from "./dom.js";
import { count } from "./figures.js";
import { parse } from "./json.js";
import { obstacle, panel } from "./obstacles.js";
import { questionCard } from "./options.js";
import { stateCard } from "./state.js";
import { Store } from "./storage.js";

const POLL_MILLISECONDS = 5000;
const MOST_UNDOS = 100;
const OWN_KEY = "A reviewer's key shows every item. Any other key shows only those that were sent with it.";

const thisTab = new Store("sessionStorage", "review 1");
// Answers stay here until the gateway has them, so that a later visit can send what a closed tab could not.
const unsent = new Store("localStorage", "unsent 1");

const say = (...parts) => fill(byId("status"), parts);
const namesOf = (picks) => picks.flatMap(({ name }, index) => [index > 0 && ", ", el("bdi", {}, name)]);

export class Queue {
  // `picks` are the answers so far to the item `id`, and `done` the ids that can be undone.
  #tab = { session: undefined, id: undefined, picks: [], done: [], ...thisTab.get("tab") };
  #item = null;
  #leaseMilliseconds;
  #busy = false;
  #saving = false;
  #timer;
  // Counts actions, so that a late reply to a renewal is not taken for news.
  #turn = 0;
  #lastActive = Date.now();

  constructor() {
    byId("skip").onclick = () => this.#item && this.#act(() => this.#skip());
    byId("undo").onclick = () => this.#canUndo && this.#act(() => this.#undo());
    document.addEventListener("keydown", (event) => this.#shortcut(event));
    for (const type of ["keydown", "pointermove", "pointerdown", "wheel"]) {
      addEventListener(type, () => (this.#lastActive = Date.now()), { passive: true });
    }
    document.addEventListener("visibilitychange", () => {
      this.#lastActive = Date.now();
      this.#renew();
    });
    addEventListener("beforeunload", (event) => this.#saving && event.preventDefault());
  }

  open() {
    this.#act(async () => {
      for (const answer of unsent.values()) {
        // Saving leases the next item to the answer's session, which a closed tab would leave unused.
        this.#tab.session ??= answer.session;
        await this.#save(answer);
      }
      await this.#next();
    });
  }

  get #canUndo() {
    return this.#tab.picks.length > 0 || this.#tab.done.length > 0;
  }

  // One action at a time, or a quick second key would answer an item that nobody has seen.
  async #act(action) {
    if (this.#busy) return;
    this.#turn += 1;
    this.#setBusy(true);
    try {
      await action();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#item = null;
      fill(byId("item"), obstacle(error));
    } finally {
      thisTab.set("tab", this.#tab);
      this.#setBusy(false);
      this.#renewLater();
    }
  }

  #setBusy(busy) {
    this.#busy = busy;
    byId("item").ariaBusy = busy;
    byId("skip").ariaDisabled = busy || !this.#item;
    byId("undo").ariaDisabled = busy || !this.#canUndo;
  }

  async #next() {
    this.#show(await deliver("v1/review/next", this.#body()));
  }

  #body(fields = {}) {
    return this.#tab.session ? { session: this.#tab.session, ...fields } : fields;
  }

  async #pick(pick) {
    this.#tab.picks.push(pick);
    if (this.#tab.picks.length < this.#item.questions.length) this.#drawQuestion();
    else await this.#finish();
  }

  async #finish() {
    const { session, id, picks } = this.#tab;
    // From here on `unsent` has them.
    this.#tab.picks = [];
    thisTab.set("tab", this.#tab);
    const result = await this.#save({ session, id, picks });
    if (result) this.#show(result);
    else await this.#next();
  }

  /** Gives the reply with the session's next item, if there was one. */
  async #save(answer) {
    const { session, id, picks } = answer;
    const labels = new Map(picks.map(({ question, label }) => [question, label]));
    const send = (path, more) =>
      deliver(path, { decision_id: id, labels, ...more }, "Your answer is kept, and not saved yet.");
    let result;
    unsent.set(id, answer);
    this.#saving = true;
    say("Saving…");
    try {
      result = await send("v1/review/label", { session }).catch(async (error) => {
        if (error.status !== 409) throw error;
        if (await this.#insists(picks)) await send("v1/feedback").then(() => say("Saved: ", ...namesOf(picks)));
        else say("Left to the other reviewer.");
      });
      if (result) say("Saved: ", ...namesOf(picks));
      if (result && session === this.#tab.session) this.#remember(id);
    } catch (error) {
      if (!(error instanceof ApiError) || error.kind === "records_off") throw error;
      say(
        error.status === 404
          ? "Not saved: that item has been erased, or this key can't see it."
          : `Not saved: ${error.message}`,
      );
    } finally {
      this.#saving = false;
    }
    unsent.delete(id);
    return result;
  }

  #insists(picks) {
    say();
    return this.#ask(
      "Another reviewer was given this item",
      [el("p", {}, "It had waited too long. Your answer was: ", el("b", {}, namesOf(picks)))],
      { "Save my answer": true, "Leave it to them": false },
    );
  }

  #ask(title, content, choices) {
    byId("item").ariaBusy = false;
    return new Promise((resolve) => {
      const buttons = Object.entries(choices).map(([text, value]) =>
        el("button", { onclick: () => resolve(value) }, text),
      );
      fill(byId("item"), panel(title, content, el("div", { class: "line" }, buttons)));
      byId("item").firstChild.focus();
    });
  }

  #remember(id) {
    this.#tab.done = [...this.#tab.done.filter((other) => other !== id).slice(1 - MOST_UNDOS), id];
  }

  async #skip() {
    // The questions that were answered are saved, and the rest wait.
    if (this.#tab.picks.length) return this.#finish();
    const { id } = this.#tab;
    const moved = await this.#move("skip", id);
    if (moved) this.#remember(id);
    say(this.#tab.id === id ? "Nothing else is free to review." : "Skipped.");
  }

  async #undo() {
    if (this.#tab.picks.length) {
      say("Undone: ", ...namesOf([this.#tab.picks.pop()]));
      return this.#drawQuestion();
    }
    const id = this.#tab.done.pop();
    await this.#move("undo", id);
    say(
      this.#tab.id === id
        ? "Undone. Here it is again."
        : "That can't be undone: it was erased, or another reviewer has it.",
    );
  }

  /** Says whether the gateway agreed. Either way, the session's item is then shown. */
  async #move(action, id) {
    try {
      this.#show(await deliver(`v1/review/${action}`, this.#body({ decision_id: id })));
      return true;
    } catch (error) {
      if (error.status !== 404 && error.status !== 409) throw error;
      await this.#next();
      return false;
    }
  }

  #show({ reply, text }) {
    const { session, item } = reply;
    const id = item?.decision_id;
    const { picks } = this.#tab;
    const continues = id === this.#tab.id && picks.length < item?.questions.length;
    Object.assign(this.#tab, { session, id, picks: continues ? picks : [] });
    this.#item = item;
    this.#leaseMilliseconds = reply.lease_seconds * 1000;
    this.#showWaiting(reply);
    if (!item) return;
    // This copy has the state's own order of keys, and all its digits.
    fill(byId("item"), stateCard(item, parse(text).get("item").get("state")), el("div", { id: "questions" }));
    this.#drawQuestion();
    if (document.activeElement !== byId("key")) byId("state").focus({ preventScroll: true });
    // On a phone, the last item's options were below where this one starts.
    if (byId("item").getBoundingClientRect().top < 0) byId("queue-view").scrollIntoView();
  }

  #showWaiting({ waiting, item }) {
    byId("waiting").textContent = `${count(waiting)} waiting`;
    if (item) return;
    const why = waiting ? "Other reviewers have all that is waiting." : "No answer is waiting for a person.";
    if (byId("item").querySelector(".panel p")?.textContent === why) return;
    fill(byId("item"), panel("Nothing to review", why, "New items appear here by themselves.", apiKey() && OWN_KEY));
  }

  #drawQuestion() {
    const { questions, blind } = this.#item;
    const { picks } = this.#tab;
    const question = questions[picks.length];
    const card = questionCard(question, {
      heading: questions.length > 1 && `Question ${picks.length + 1} of ${questions.length}`,
      note: blind && "This item was picked at random. No suggestion is shown, so that the answer is your own.",
      onPick: (label, name) => this.#act(() => this.#pick({ question: question.id, label, name })),
    });
    const answered = picks.map((pick, index) =>
      el(
        "p",
        { class: "card answered" },
        el("bdi", {}, questions[index].instructions ?? pick.question),
        el("b", {}, namesOf([pick])),
      ),
    );
    const had = byId("questions").hasChildNodes();
    fill(byId("questions"), answered, card);
    if (had) card.focus();
  }

  #renewLater() {
    clearTimeout(this.#timer);
    if (!this.#leaseMilliseconds) return;
    this.#timer = setTimeout(() => this.#renew(), this.#item ? this.#leaseMilliseconds / 3 : POLL_MILLISECONDS);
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
    else if (!this.#tab.picks.length) this.#act(() => this.#moveOn());
  }

  // Swapping the item unasked would let a key that was meant for the old one answer the new.
  async #moveOn() {
    await this.#ask("This item is no longer yours", ["It went back to the queue while you were away."], {
      Continue: true,
    });
    await this.#next();
  }

  #shortcut(event) {
    if (byId("queue-view").hidden || isTyping(event) || event.repeat || event.altKey) return;
    // The key's place stands in where the layout has other letters, or digits that need Shift.
    const place = /^(?:Key|Digit)(.)$|^Slash$/.exec(event.code);
    const key = /^[a-z\d/]$/i.test(event.key) ? event.key.toUpperCase() : place && (place[1] ?? "/");
    const shortcut = event.ctrlKey || event.metaKey ? key === "Z" && !event.shiftKey && "U" : key;
    const control = shortcut && byId("queue-view").querySelector(`[aria-keyshortcuts="${shortcut}"]`);
    if (!control) return;
    event.preventDefault();
    if (control.matches("input")) control.focus();
    else control.click();
  }
}
