// JSON that survives a round trip. JSON.parse reorders keys like "10", drops duplicates and rounds
// big integers, and each of those would change what the model is asked. Objects are Maps here.

/** Text that is written as it is, such as a number's digits. */
export class Verbatim {
  constructor(text) {
    this.text = text;
  }
}

export class JsonError extends Error {
  constructor(reason, text, offset) {
    const column = offset - text.slice(0, offset).lastIndexOf("\n");
    super(`Line ${lineAt(text, offset)}, column ${column}: ${reason}.`);
    this.offset = offset;
  }
}

export const lineAt = (text, offset) => text.slice(0, offset).split("\n").length;

const SPACE = /[ \t\r\n]*/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const WORD = /true|false|null/y;
const MOST_DEPTH = 200;

/** `visit(path, offset)` is told where each value starts. */
export function parse(text, visit = () => {}) {
  let at = 0;

  function fail(reason, offset = at) {
    throw new JsonError(reason, text, offset);
  }

  function match(pattern) {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  }

  function take(mark) {
    match(SPACE);
    if (text[at] !== mark) return false;
    at += 1;
    return true;
  }

  function string() {
    const start = at - 1;
    while (text[at] !== '"') {
      if (at >= text.length || text[at] === "\n") fail("this string does not end on its line", start);
      at += text[at] === "\\" ? 2 : 1;
    }
    at += 1;
    try {
      return JSON.parse(text.slice(start, at));
    } catch {
      return fail("this string has a bad escape or a control character", start);
    }
  }

  function members(close, readOne) {
    if (take(close)) return;
    let end;
    for (;;) {
      readOne();
      end = at;
      if (!take(",")) break;
      const comma = at - 1;
      if (take(close)) fail(`remove this comma, since nothing follows it before the ${close}`, comma);
    }
    // The mark belongs straight after the last value, which may be lines above the next one.
    if (!take(close)) fail(`expected a comma or ${close}`, end);
  }

  function value(path) {
    match(SPACE);
    if (path.length > MOST_DEPTH) fail("this is nested too deeply");
    visit(path, at);
    if (take('"')) return string();
    if (take("[")) {
      const list = [];
      members("]", () => list.push(value([...path, list.length])));
      return list;
    }
    if (take("{")) {
      const map = new Map();
      members("}", () => {
        if (!take('"')) fail("expected a key in double quotes");
        const start = at - 1;
        const key = string();
        if (map.has(key)) fail(`the key ${quote(key)} is a duplicate`, start);
        if (!take(":")) fail("expected a colon");
        map.set(key, value([...path, key]));
      });
      return map;
    }
    const number = match(NUMBER);
    return number ? new Verbatim(number) : JSON.parse(match(WORD) ?? fail("expected a value"));
  }

  const result = value([]);
  match(SPACE);
  if (at < text.length) fail("expected the end");
  return result;
}

// These are legal in JSON, but a terminal or an editor may act on them.
const UNSEEN = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069\ufeff]/g;

function quote(text) {
  return JSON.stringify(text).replace(UNSEEN, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const entriesOf = (object) => (object instanceof Map ? [...object] : Object.entries(object));

/** `words` respells true, false and null for another language. `step: ""` gives one line. */
export function format(value, { step = "  ", margin = "", words = {} } = {}) {
  if (typeof value === "string") return quote(value);
  if (value instanceof Verbatim) return value.text;
  if (value === null || typeof value !== "object") return words[value] ?? String(value);
  const inner = (child) => format(child, { step, margin: margin + step, words });
  const [open, close, parts] = Array.isArray(value)
    ? ["[", "]", value.map(inner)]
    : ["{", "}", entriesOf(value).map(([key, child]) => `${quote(key)}: ${inner(child)}`)];
  const line = parts.join(", ");
  if (!step || (line.length <= 60 && !line.includes("\n"))) return open + line + close;
  return `${open}\n${parts.map((part) => margin + step + part).join(",\n")}\n${margin}${close}`;
}

const VISIBLE = /[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]/u;

/** Whether it holds nothing but names and white space. */
export function isBlank(value) {
  if (value instanceof Map || Array.isArray(value)) return [...value.values()].every(isBlank);
  return typeof value === "string" ? !VISIBLE.test(value) : (value ?? null) === null;
}

export const asText = (value) => (typeof value === "string" ? value : format(value, { step: "" }));
