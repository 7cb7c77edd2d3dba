// Calls to the gateway that served the page, with the key in the page's key field.

import { byId } from "./dom.js";
import { format } from "./json.js";

export const ROOT = new URL(".", location.origin + location.pathname);

export const apiKey = () => byId("key").value.trim();

/** `status` is 0 if no reply came. `kind` is the gateway's name for the error, and `fields` its list of bad fields. */
export class ApiError extends Error {
  constructor(status, message, { kind, fields = [] } = {}) {
    super(message);
    Object.assign(this, { status, kind, fields });
  }
}

const SUMMARIES = {
  429: "The gateway is busy.",
  502: "The model failed, through no fault of this request.",
  503: "The gateway is not ready.",
  504: "The model took too long.",
};

/** Posts `body` if there is one. Gives the reply, and its `text` for what JSON.parse would change. Throws ApiError. */
export async function call(path, { body, ...options } = {}) {
  if (/[^ -~]/.test(apiKey())) throw new ApiError(401, "A key has only ASCII characters. Paste it again.");
  const headers = apiKey() ? { authorization: `Bearer ${apiKey()}` } : {};
  if (body) {
    headers["content-type"] = "application/json";
    options = { method: "POST", body: format(body, { step: "" }), ...options };
  }
  let response, text;
  try {
    response = await fetch(new URL(path, ROOT), { headers, cache: "no-store", ...options });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The gateway can't be reached. Check the connection, and that it is running.");
  }
  const reply = response.status === 204 ? {} : parsedOrNull(text);
  // Only a gateway that asks for a key has a field for one.
  if (response.status === 401) byId("key").parentNode.hidden = false;
  if (response.ok && reply) return { reply, text };
  throw errorOf(response, reply);
}

function parsedOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function errorOf({ status, headers }, reply) {
  const { detail, error } = reply ?? {};
  // A proxy's error page is not ours to read.
  if (!detail || !error) return new ApiError(status, `Something other than the gateway replied (HTTP ${status}).`);
  if (status === 401 && !apiKey()) return new ApiError(status, "This gateway needs an API key.");
  const wait = headers.get("retry-after");
  const advice = wait && !/try again/i.test(error.message) && `Try again in ${wait} s.`;
  const message = [SUMMARIES[status], error.message, advice].filter(Boolean).join(" ");
  return new ApiError(status, message, Array.isArray(detail) ? { fields: detail } : { kind: detail.error_type });
}
