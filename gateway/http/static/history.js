// Undo and redo, over whole snapshots.

const MOST_STEPS = 200;

export class History {
  #past = [];
  #future = [];
  #group;

  constructor(present) {
    this.present = present;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** Changes in a row with the same `group`, such as the letters of a word, are one step. */
  record(next, group) {
    if (!group || group !== this.#group) this.#past = [...this.#past.slice(1 - MOST_STEPS), this.present];
    [this.present, this.#group, this.#future] = [next, group, []];
  }

  undo() {
    this.#move(this.#past, this.#future);
  }

  redo() {
    this.#move(this.#future, this.#past);
  }

  #move(from, to) {
    if (!from.length) return;
    to.push(this.present);
    [this.present, this.#group] = [from.pop(), undefined];
  }
}
