// Joins the playground's parts.

import { drawReply } from "./answers.js";
import { ApiError, ROOT, call } from "./api.js";
import { byId, el, fill, pressButtonsOnce, unfoldInPrint } from "./dom.js";
import { Models } from "./models.js";
import { PRESETS, profilePresets } from "./presets.js";
import { Problems, mark, reveal, unmark } from "./problems.js";
import { problemsOf } from "./refusals.js";
import { LANGUAGES, snippet } from "./snippets.js";
import { Workspace } from "./workspace.js";

const ENDPOINT = "v1/systemone";

// Counts changes, so that a reply can tell whether it still answers what is on the page.
let revision = 0;
let running;
let shownProfile;

const models = new Models(showModelNews);
const workspace = new Workspace(PRESETS[0].request(), () => {
  revision += 1;
  if (byId("reply").dataset.state === "done") sayOutdated();
  models.choose(editor.model);
});
const { editor } = workspace;

function setStatus(text, state) {
  byId("status").textContent = text;
  byId("reply").dataset.state = state;
  const busy = state === "running";
  byId("answers").setAttribute("aria-busy", busy);
  byId("run").classList.toggle("busy", busy);
  byId("run-label").textContent = busy ? "Running…" : "Run";
  if (!busy && document.activeElement === byId("cancel")) byId("run").focus({ preventScroll: true });
  byId("cancel").hidden = !busy;
}

const sayOutdated = () => setStatus("The request has changed since this run.", "stale");
const placeholder = (text) => el("p", { class: "empty" }, text);

/** Returns the problems that belong to no field. */
function report(error, { inRequest = true } = {}) {
  if (!(error instanceof Problems)) throw error;
  const problems = inRequest ? error.list.map((problem) => editor.locate(problem)) : error.list;
  const placed = problems.filter((problem) => problem.control);
  for (const problem of placed) mark(problem.control, problem.message, remedyFor(problem));
  if (placed.length) reveal(placed[0].control, placed[0].offset);
  return problems.filter((problem) => !problem.control);
}

const remedyFor = ({ needsWindows }) => needsWindows && button("Read it in windows", runInWindows);

function runInWindows() {
  workspace.useWindows();
  byId("run").focus({ preventScroll: true });
  run();
}

function attempt(action) {
  unmark(document);
  try {
    action();
  } catch (error) {
    report(error);
  }
}

async function decide(request, signal, showPrompts = !request.has("show_prompts")) {
  const body = new Map(request).set("diagnostics", true);
  if (showPrompts) body.set("show_prompts", true);
  const started = performance.now();
  try {
    return { ...(await call(ENDPOINT, { body, signal })), milliseconds: performance.now() - started };
  } catch (error) {
    // Another System One server has no prompts to show, and those of very many questions are too large.
    if (showPrompts && error.fields?.[0]?.loc[1] === "show_prompts") return decide(request, signal, false);
    throw error;
  }
}

async function run() {
  running?.abort();
  const { signal } = (running = new AbortController());
  const asked = revision;
  let request;
  unmark(document);
  setStatus("Running…", "running");
  if (!byId("answers").querySelector(".answer")) fill(byId("answers"), placeholder("No answers yet."));
  try {
    request = editor.read();
    const result = await decide(request, signal);
    if (signal.aborted) return;
    showInReply(drawReply(request, result));
    if (asked === revision) setStatus("Done.", "done");
    else sayOutdated();
  } catch (error) {
    if (signal.aborted) return;
    setStatus("Not answered.", error.status === 0 || error.status === 503 ? "down" : "failed");
    const problems = error instanceof ApiError ? problemsOf(error, request) : error;
    const notes = report(problems, { inRequest: asked === revision }).map((problem) =>
      el("p", { class: "card problem", role: "alert" }, problem.message, remedyFor(problem)),
    );
    if (notes.length) showInReply(notes);
    else fill(byId("answers"), placeholder("Correct the marked field, and run again."));
  }
  models.refresh();
}

function cancel() {
  if (byId("reply").dataset.state !== "running") return;
  running.abort();
  setStatus("Cancelled.", "stale");
}

function showInReply(nodes) {
  fill(byId("answers"), nodes);
  // The answers lie below the form on a phone, and above the end of a long form elsewhere.
  const { top, bottom } = byId("answers").getBoundingClientRect();
  if (top > innerHeight / 2 || bottom < innerHeight / 4) byId("reply").scrollIntoView();
}

function showModelNews() {
  const { state } = byId("reply").dataset;
  if (state === "down" && !models.ready) byId("reply").dataset.state = "waiting";
  if (state === "waiting" && models.ready) {
    setStatus("Ready.", "");
    fill(byId("answers"), placeholder("The model is ready now. Run the request again."));
  }
  editor.known = models.profile?.get("questions") ?? new Map();
  const presets = profilePresets(models.profile);
  // Drawing the same buttons again would drop the focus.
  const names = JSON.stringify(presets.map(({ name }) => name));
  if (names === shownProfile) return;
  shownProfile = names;
  byId("fitted").hidden = !presets.length;
  const current = (index) => profilePresets(models.profile)[index];
  fill(
    byId("fitted-presets"),
    presets.map(({ name }, index) => button(name, () => loadPreset(current(index)))),
  );
}

function loadPreset(preset) {
  const request = preset.request(editor.peek("state"));
  if (editor.peek("explain") === true) request.set("explain", true);
  workspace.loadPreset(editor.model ? request.set("model", editor.model) : request);
}

async function copy(language, request) {
  const code = snippet(language, request, new URL(ENDPOINT, ROOT).href, models.needsKey);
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

fill(
  byId("presets"),
  PRESETS.map((preset) => button(preset.name, () => loadPreset(preset))),
);
for (const language of Object.keys(LANGUAGES))
  byId("copy").append(button(language, () => copy(language, editor.read())));
for (const view of ["form", "json"]) byId(`show-${view}`).onclick = () => attempt(() => workspace.switchTo(view));
byId("model").onchange = ({ target }) => {
  attempt(() => workspace.chooseModel(target.value));
  target.value = editor.model;
};
byId("run").onclick = run;
byId("cancel").onclick = cancel;
byId("snippet-close").onclick = () => byId("snippet").close();

document.addEventListener("input", ({ target }) => unmark(target.closest(".field, .card") ?? target));
document.addEventListener("keydown", (event) => {
  if (event.isComposing || event.repeat || byId("snippet").open) return;
  if (event.key === "Escape") cancel();
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.target === byId("key"))) return;
  event.preventDefault();
  run();
});

pressButtonsOnce();
unfoldInPrint();
models.choose(editor.model);
models.refresh();
