// The user's own requests, kept in the browser. A request is a `snapshot` of the editor and an `id`, which a preset
// lacks until it is edited.

import { Store } from "./storage.js";

const MOST_KEPT = 30;

const kept = new Store("localStorage", "request 1");
const thisTab = new Store("sessionStorage", "request 1");
// What this tab last read or wrote under each id.
const known = new Map();

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

/** Newest first. Each also has a `title` and a `time`. */
export const savedRequests = () => kept.values().sort((one, other) => other.time - one.time);

export function reopen({ id, snapshot }) {
  known.set(id, snapshot);
  return { id, snapshot };
}

/** What this tab held before a reload or, in a new tab, the latest request. */
export function lastRequest() {
  const entry = thisTab.get("open") ?? savedRequests()[0];
  return entry && reopen(entry);
}

/** Says whether the request is safe. If another tab has changed it meanwhile, this one's gets a new id. */
export function save(request, title) {
  const stored = request.id && kept.get(request.id);
  if (stored && stored.snapshot !== known.get(request.id)) request.id = newId();
  thisTab.set("open", request);
  if (!request.id) return true;
  if (!kept.set(request.id, { ...request, title, time: Date.now() })) return false;
  known.set(request.id, request.snapshot);
  if (!stored) forget(savedRequests().slice(MOST_KEPT));
  return true;
}

function forget(requests) {
  for (const { id } of requests) kept.delete(id);
}

export function forgetAll() {
  forget(savedRequests());
  thisTab.delete("open");
}
