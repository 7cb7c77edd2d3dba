// The form's controls for explanations and windows. They edit a draft's `others` in place, so a request that doesn't
// use them stays as it was written.

import { el } from "./dom.js";
import { Verbatim, asText } from "./json.js";

const COMBINE = { max: "The highest", min: "The lowest", mean: "The mean" };
const WHOLE_NUMBER = /^(0|[1-9]\d*)$/;

// The values that each control can show. Any other is listed with the fields that only the JSON view edits.
const SHOWABLE = {
  explain: (value) => typeof value === "boolean",
  overflow: (value) => value === "windows",
  window_tokens: (value) =>
    value instanceof Verbatim || (typeof value === "string" && value && !WHOLE_NUMBER.test(value)),
  combine: (value) => typeof value === "string" && Object.hasOwn(COMBINE, value),
};

export const REQUEST_FIELDS = ["explain", "overflow", "window_tokens"];

export const isShowable = (fields, name) => !fields.has(name) || Boolean(SHOWABLE[name](fields.get(name)));

export const usesWindows = (fields) =>
  fields.get("overflow") === "windows" || (fields.get("window_tokens") ?? null) !== null;

export function setOrDelete(fields, name, value) {
  if (value) fields.set(name, value);
  else fields.delete(name);
}

function checkbox(checked, onTick) {
  return el("input", { type: "checkbox", checked, oninput: ({ target }) => onTick(target.checked) });
}

export function explainBox(fields, redraw) {
  return checkbox(fields.get("explain") === true, (on) => {
    setOrDelete(fields, "explain", on);
    redraw();
  });
}

export function windowsBox(fields, redraw) {
  return checkbox(usesWindows(fields), (on) => {
    setOrDelete(fields, "overflow", on && "windows");
    if (!on) fields.delete("window_tokens");
    redraw();
  });
}

export function windowTokensInput(fields) {
  const oninput = ({ target }) => {
    const typed = target.value.trim();
    // Anything but a number is sent as typed, for the gateway to refuse.
    setOrDelete(fields, "window_tokens", WHOLE_NUMBER.test(typed) ? new Verbatim(typed) : typed);
    // The size alone may have been what asked for windows.
    if (!typed) fields.set("overflow", "windows");
  };
  const value = asText(fields.get("window_tokens") ?? "");
  return el("input", { inputmode: "numeric", placeholder: "All that fit", value, oninput });
}

export function combineSelect({ type, others }, onEdit) {
  const usual = COMBINE[type === "noul" || type === "tags" ? "max" : "mean"];
  const options = Object.entries({ "": `${usual} (default)`, ...COMBINE }).map(([value, name]) =>
    el("option", { value, selected: value === others.get("combine") }, name),
  );
  const onchange = ({ target }) => {
    setOrDelete(others, "combine", target.value);
    onEdit({ group: target });
  };
  return el("select", { onchange }, options);
}
