// Calls that must not be lost. Each is repeated until the gateway answers it.

import { ApiError, call } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { askForKey } from "./obstacles.js";

const TIMEOUT_MILLISECONDS = 20_000;
const LONGEST_WAIT_MILLISECONDS = 15_000;

// With no `kind` and no `fields`, the reply was a proxy's or there was none.
const mayPass = ({ status, kind, fields }) =>
  status >= 500 || [401, 408, 429].includes(status) || (!kind && !fields.length);

/** `meanwhile` is shown while it fails. Throws the ApiError of a refusal that repeating would not change. */
export async function deliver(path, body, meanwhile) {
  try {
    for (let wait = 1000; ; wait = Math.min(2 * wait, LONGEST_WAIT_MILLISECONDS)) {
      try {
        return await call(path, { body, signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
      } catch (error) {
        if (!(error instanceof ApiError) || !mayPass(error)) throw error;
        await pause(error, meanwhile, wait);
      }
    }
  } finally {
    byId("trouble").hidden = true;
  }
}

async function pause(error, meanwhile, milliseconds) {
  const locked = error.status === 401;
  const text = [error.message, meanwhile, !locked && "This page keeps trying."].filter(Boolean).join(" ");
  // The same words again would be read out again.
  if (byId("trouble").firstChild?.textContent !== text)
    fill(byId("trouble"), el("p", {}, text), el("button", {}, "Try now"));
  byId("trouble").hidden = false;
  if (locked) askForKey(error);
  const over = new AbortController();
  await new Promise((resolve) => {
    const { signal } = over;
    byId("trouble").lastChild.addEventListener("click", resolve, { signal });
    byId("key").addEventListener("change", resolve, { signal });
    addEventListener("online", resolve, { signal });
    if (!locked) setTimeout(resolve, milliseconds);
  });
  over.abort();
}
