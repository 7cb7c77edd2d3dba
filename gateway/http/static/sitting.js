// What one tab knows of its sitting at the queue. It outlives a reload, and is never shared with another tab.

import { Store } from "./storage.js";

const MOST_UNDOS = 100;
const MOST_VACATED = 20;

const thisTab = new Store("sessionStorage", "review 1");
// A duplicated tab gets a copy of all that the first one stores. So a page lists its session here as it closes, and
// only the page that takes it off the list may go on with it.
const vacated = new Store("localStorage", "vacated 1");

function vacatedSessions() {
  const sessions = vacated.get("sessions");
  return Array.isArray(sessions) ? sessions : [];
}

/** Says whether the session was free. */
function take(session) {
  const sessions = vacatedSessions();
  if (!sessions.includes(session)) return false;
  const others = sessions.filter((other) => other !== session);
  if (others.length) vacated.set("sessions", others);
  else vacated.delete("sessions");
  return true;
}

export class Sitting {
  session;
  /** The item that is shown, and the answers to it so far. */
  id;
  picks = [];
  /** The tags that were ticked or unticked in the question that is shown, the latest last. */
  toggles = [];
  /** The ids of the items that were answered or skipped, the latest last. */
  done = [];
  /** Undo was pressed while the gateway had yet to reply. */
  undoWanted = false;

  constructor() {
    const stored = thisTab.get("tab");
    if (take(stored?.session)) Object.assign(this, stored);
  }

  get hasBegun() {
    return this.picks.length > 0 || this.toggles.length > 0;
  }

  get canUndo() {
    return this.hasBegun || this.done.length > 0;
  }

  store() {
    thisTab.set("tab", this);
  }

  vacate() {
    this.store();
    if (this.session) vacated.set("sessions", [...vacatedSessions().slice(1 - MOST_VACATED), this.session]);
  }

  /** A closed tab's session holds an item, which would otherwise wait for its lease to end. */
  adopt(session) {
    if (!this.session && take(session)) this.session = session;
  }

  /** Whether or not the gateway takes the answer, or Undo would reach past it to an earlier item. */
  remember(id) {
    this.done = [...this.done.filter((other) => other !== id).slice(1 - MOST_UNDOS), id];
    this.store();
  }
}
