// Calls to the gateway that served this page.

import { byId } from "./dom.js";
import { TYPES } from "./draft.js";
import { format } from "./json.js";
import { Problems } from "./problems.js";

const ROOT = new URL(".", location.origin + location.pathname);
export const ENDPOINT = new URL("v1/systemone", ROOT).href;
// The gateway shows the prompts of no more questions than this.
const MOST_SHOWN_PROMPTS = 64;

export const apiKey = () => byId("key").value.trim();

export async function describeModel() {
  try {
    const response = await fetch(new URL("ready", ROOT));
    const { model, backend } = await response.json();
    return response.ok ? `${model} · ${backend}` : "The model is not ready";
  } catch {
    return "The gateway can't be reached";
  }
}

/** Throws Problems. */
export async function decide(request, signal) {
  if (/[^ -~]/.test(apiKey())) throw keyProblem("A key has only ASCII characters. Paste it again.");
  const headers = { "content-type": "application/json" };
  if (apiKey()) headers.authorization = `Bearer ${apiKey()}`;
  const body = new Map(request).set("diagnostics", true);
  if (!body.has("show_prompts") && body.get("questions")?.size <= MOST_SHOWN_PROMPTS) body.set("show_prompts", true);

  const started = performance.now();
  let response, text;
  try {
    response = await fetch(ENDPOINT, { method: "POST", headers, body: format(body, { step: "" }), signal });
    text = await response.text();
  } catch {
    throw new Problems([{ message: "The gateway can't be reached. Check that it is running." }]);
  }
  const milliseconds = performance.now() - started;
  const reply = parsedOrNull(text);
  if (response.ok && reply?.answers) return { reply, text, milliseconds };
  throw problemsOf(response, reply);
}

function parsedOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

const keyProblem = (message) => new Problems([{ control: byId("key"), message }]);

function problemsOf(response, reply) {
  const detail = reply?.detail;
  if (Array.isArray(detail)) {
    const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase());
    return new Problems(detail.map(({ loc, msg }) => ({ path: pathOf(loc), message: sentence(msg) })));
  }
  // A proxy's error page is not ours to read.
  const message = detail?.message ?? "The reply is not the gateway's.";
  if (response.status === 401) return keyProblem(apiKey() ? message : "This gateway needs an API key.");
  if (detail?.error_type === "max_tokens_exceeded") return new Problems([{ path: ["state"], message }]);
  const wait = response.headers.get("retry-after");
  return new Problems([{ message: `HTTP ${response.status}: ${message}${wait ? ` Try again in ${wait} s.` : ""}` }]);
}

// `loc` starts with "body", and may name a question's type after its id.
function pathOf([, ...path]) {
  return path.filter((step, index) => !(path[0] === "questions" && index === 2 && Object.hasOwn(TYPES, step)));
}
