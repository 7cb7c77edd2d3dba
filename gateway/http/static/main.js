// Joins the playground's parts.

import { drawReply, isAboutNothing } from "./answers.js";
import { ApiError, ROOT, call } from "./api.js";
import { Attachments } from "./attachments.js";
import { byId, el, fill, pressButtonsOnce, unfoldInPrint } from "./dom.js";
import { format } from "./json.js";
import { Models } from "./models.js";
import { breakable } from "./names.js";
import { PRESETS, profilePresets } from "./presets.js";
import { Problems, mark, reveal, unmark } from "./problems.js";
import { problemsOf } from "./refusals.js";
import { LANGUAGES, snippet } from "./snippets.js";
import { Workspace } from "./workspace.js";

const ENDPOINT = "v1/systemone";
const CORRECT_IT = "Correct the marked field, and run again.";

// Counts changes, so that a reply can tell whether it still answers what is on the page.
let revision = 0;
let running;
let shownProfile;
// The marked controls that the form itself found at fault, and not the gateway.
let faulty = [];

const models = new Models(showModelNews);
const workspace = new Workspace(PRESETS[0].request(), noteChange);
const { editor } = workspace;
const attachments = new Attachments(noteChange);

function noteChange() {
  revision += 1;
  if (byId("reply").dataset.state === "done") sayOutdated();
  dropMendedProblems();
  models.choose(editor.model);
}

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
  const locate = (problem) => attachments.locate(problem, (name) => editor.peek(name)) ?? editor.locate(problem);
  const problems = inRequest ? error.list.map(locate) : error.list;
  const placed = problems.filter((problem) => problem.control);
  for (const problem of placed) mark(problem.control, problem.message, remedyFor(problem));
  faulty = error.list.some(({ field }) => field) ? placed.map(({ control }) => control) : [];
  if (placed.length) reveal(placed[0].control, placed[0].offset);
  return problems.filter((problem) => !problem.control);
}

/** An edit can mend a field other than its own, as when the first of two equal names is changed. */
function dropMendedProblems() {
  const marked = () => [...byId("request").querySelectorAll("[aria-invalid]")];
  const still = faulty.length ? editor.faultyControls() : [];
  // Only the gateway knows whether its refusal still holds. Of several, each stays until its own field is edited.
  const mended = faulty.length ? faulty.filter((one) => !still.includes(one)) : marked().length === 1 ? marked() : [];
  for (const control of mended) unmark(control.closest(".field"));
  faulty = faulty.filter((one) => still.includes(one));
  dropCallToCorrect();
}

function dropCallToCorrect() {
  if (document.querySelector("[aria-invalid]") || byId("answers").textContent !== CORRECT_IT) return;
  setStatus("", "");
  fill(byId("answers"), placeholder("Run the request again."));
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
  let asked = revision;
  let request;
  unmark(document);
  setStatus("Running…", "running");
  if (!byId("answers").querySelector(".answer")) fill(byId("answers"), placeholder("No answers yet."));
  try {
    // With a key that was just typed, the page has yet to learn which requests the model takes.
    if (!models.listed) await models.refresh();
    await attachments.stopRecording();
    asked = revision;
    request = await attachments.addTo(editor.read());
    const result = await decide(request, signal);
    if (signal.aborted) return;
    showInReply(drawReply(request, result));
    if (asked === revision) setStatus(isAboutNothing(request) ? "Done, but the state is empty." : "Done.", "done");
    else sayOutdated();
  } catch (error) {
    if (signal.aborted) return;
    setStatus("Not answered.", error.status === 0 || error.status === 503 ? "down" : "failed");
    const problems = error instanceof ApiError ? problemsOf(error, request, [...knownQuestions().keys()]) : error;
    const notes = report(problems, { inRequest: asked === revision }).map((problem) =>
      el("p", { class: "card problem", role: "alert" }, problem.message, remedyFor(problem)),
    );
    if (notes.length) showInReply(notes);
    else fill(byId("answers"), placeholder(CORRECT_IT));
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
  // Drawing the same buttons again would drop the focus.
  const profile = format([models.profile ?? null, models.profileOnly]);
  if (!models.listed || profile === shownProfile) return;
  shownProfile = profile;
  editor.useProfile(knownQuestions(), models.profileOnly);
  const presets = profilePresets(models.profile);
  byId("presets").hidden = models.profileOnly;
  byId("fitted").hidden = !presets.length;
  fill(byId("fitted-presets"), presets.map(presetButton));
  openOnWhatWorks(models.profileOnly ? presets[0] : PRESETS[0]);
}

const knownQuestions = () => models.profile?.get("questions") ?? new Map();

/** The user's own request gives way only as the page opens. Undo and “My requests” still have it. */
function openOnWhatWorks(preset) {
  const isRefused = ({ byName, fitted }) => !fitted && (byName || models.profileOnly);
  const refused = editor.questionsAmong(knownQuestions()).map(isRefused);
  if (!preset || !refused.includes(true)) return;
  if (workspace.showsPreset) workspace.replacePreset(requestFrom(preset));
  else if (revision === 0 && models.profileOnly && !refused.includes(false)) workspace.loadPreset(requestFrom(preset));
}

function requestFrom(preset) {
  const request = preset.request(editor.peek("state"));
  if (editor.peek("explain") === true) request.set("explain", true);
  return editor.model ? request.set("model", editor.model) : request;
}

async function copy(language, typed) {
  const request = await attachments.addTo(typed).catch((error) => void report(error));
  if (!request) return;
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
const presetButton = (preset) => button(breakable(preset.name), () => workspace.loadPreset(requestFrom(preset)));

fill(byId("presets"), PRESETS.map(presetButton));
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

document.addEventListener("input", ({ target }) => {
  unmark(target.closest(".field, .card") ?? target);
  dropCallToCorrect();
});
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
