// Joins the page's parts.

import { drawReply } from "./answers.js";
import { ENDPOINT, apiKey, decide, describeModel } from "./api.js";
import { byId, el } from "./dom.js";
import { Editor } from "./editor.js";
import { parse } from "./json.js";
import { PRESETS } from "./presets.js";
import { Problems, mark, unmark } from "./problems.js";
import { LANGUAGES, snippet } from "./snippets.js";

const editor = new Editor(() => {
  edited = true;
  outdate();
});
// Whether a preset would overwrite the user's work, and the work that one last overwrote.
let edited = false;
let overwritten;
// Counts changes, so that a reply can tell whether it still answers what is on the page.
let revision = 0;
let running;

function setStatus(text, state = "") {
  byId("status").textContent = text;
  byId("reply").dataset.state = state;
  byId("answers").setAttribute("aria-busy", state === "running");
}

const sayOutdated = () => setStatus("The request has changed since this run.", "stale");

function outdate() {
  revision += 1;
  if (byId("reply").dataset.state === "done") sayOutdated();
}

/** Returns the problems that belong to no field. */
function report(error, { inRequest = true } = {}) {
  if (!(error instanceof Problems)) throw error;
  const problems = inRequest ? error.list.map((problem) => editor.locate(problem)) : error.list;
  const placed = problems.filter((problem) => problem.control);
  for (const { control, message } of placed) mark(control, message);
  if (placed.length) {
    const { control, offset } = placed[0];
    if (offset !== undefined) control.setSelectionRange(offset, offset + 1);
    control.focus();
  }
  return problems.filter((problem) => !problem.control);
}

function attempt(action) {
  unmark(document);
  try {
    action();
  } catch (error) {
    report(error);
  }
}

async function run() {
  running?.abort();
  const { signal } = (running = new AbortController());
  const asked = revision;
  unmark(document);
  setStatus("Running…", "running");
  try {
    const request = editor.read();
    const result = await decide(request, signal);
    if (signal.aborted) return;
    showInReply(drawReply(request, result));
    if (asked === revision) setStatus("Done.", "done");
    else sayOutdated();
  } catch (error) {
    if (signal.aborted) return;
    setStatus("Not answered.", "failed");
    const notes = report(error, { inRequest: asked === revision }).map(({ path, message }) =>
      el("p", { class: "card problem", role: "alert" }, path?.length ? `${path.join(".")}: ${message}` : message),
    );
    if (notes.length) showInReply(notes);
    else byId("answers").replaceChildren(el("p", { class: "empty" }, "Correct the marked field, and run again."));
  }
  showModel();
}

function showInReply(nodes) {
  byId("answers").replaceChildren(...nodes);
  // The answers lie below the form on a phone, and above the end of a long form elsewhere.
  const { top, bottom } = byId("answers").getBoundingClientRect();
  if (top > innerHeight / 2 || bottom < innerHeight / 4) byId("reply").scrollIntoView();
}

async function showModel() {
  byId("model").textContent = await describeModel();
}

function loadPreset(preset) {
  if (edited) overwritten = editor.snapshot();
  editor.load(parse(JSON.stringify(preset)));
  edited = false;
  byId("restore").hidden = !overwritten;
  outdate();
}

function restoreEdits() {
  // Newer edits change places with the older ones.
  const newer = edited ? editor.snapshot() : undefined;
  editor.restore(overwritten);
  [edited, overwritten] = [true, newer];
  if (!newer) byId("presets").lastChild.focus();
  byId("restore").hidden = !newer;
  outdate();
}

async function copy(language, code) {
  byId("snippet-title").textContent = language;
  byId("snippet-code").textContent = code;
  byId("snippet-status").textContent = "";
  byId("snippet").showModal();
  try {
    await navigator.clipboard.writeText(code);
    byId("snippet-status").textContent = "Copied.";
  } catch {
    // Browsers give no clipboard to plain HTTP beyond localhost.
    getSelection().selectAllChildren(byId("snippet-code"));
    byId("snippet-status").textContent = "Selected. Copy it from here.";
  }
}

const button = (label, action) => el("button", { onclick: () => attempt(action) }, label);

for (const [name, preset] of Object.entries(PRESETS)) byId("presets").append(button(name, () => loadPreset(preset)));
for (const language of Object.keys(LANGUAGES)) {
  byId("copy").append(button(language, () => copy(language, snippet(language, editor.read(), ENDPOINT, !!apiKey()))));
}
for (const view of ["form", "json"]) byId(`show-${view}`).onclick = () => attempt(() => editor.switchTo(view));
byId("restore").onclick = () => attempt(restoreEdits);
byId("run").onclick = run;
byId("snippet-close").onclick = () => byId("snippet").close();

document.addEventListener("input", ({ target }) => unmark(target.closest(".field") ?? target.closest(".card")));
document.addEventListener("keydown", (event) => {
  const submits = event.ctrlKey || event.metaKey || event.target === byId("key");
  if (event.key !== "Enter" || !submits || event.isComposing || event.repeat || byId("snippet").open) return;
  event.preventDefault();
  run();
});

loadPreset(Object.values(PRESETS)[0]);
showModel();
