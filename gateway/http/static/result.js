// What the last finish came to: its state, its report, and the commands to run next.

import { byId, el, fill } from "./dom.js";

const STATES = {
  fitting: ["Fitting…", "This takes from seconds to minutes. You can go on labelling, or close this page."],
  certified: ["Certified", "The profile is written, and the random rows bear out its bounds."],
  uncertified: ["Not certified", "The random rows do not bear out every bound. The report says why."],
  failed: ["The fit failed", "Your labels are kept."],
};

let shown;

export function showResult(result) {
  // Drawing it again would drop the focus and the selection.
  if (JSON.stringify(result) === shown) return;
  shown = JSON.stringify(result);
  byId("result").hidden = !result;
  if (!result) return;
  const { state, lines, commands } = result;
  const [title, meaning] = STATES[state];
  byId("result").dataset.state = state;
  fill(byId("verdict"), el("h2", {}, title), el("p", {}, meaning));
  fill(
    byId("report"),
    lines.length > 0 && el("pre", { role: "region", "aria-label": "The report", tabindex: "0" }, lines.join("\n")),
    commands.length > 0 && el("h3", {}, "To label the rest of the file, and to serve"),
    commands.map(commandLine),
  );
}

function commandLine(command, index) {
  const code = el("pre", { id: `command-${index}` }, command);
  const status = el("p", { class: "aside", role: "status" });
  async function copy() {
    for (const other of byId("report").querySelectorAll("[role=status]")) other.textContent = "";
    try {
      await navigator.clipboard.writeText(command);
      status.textContent = "Copied.";
    } catch {
      // Browsers give no clipboard to plain HTTP beyond localhost.
      getSelection().selectAllChildren(code);
      status.textContent = "Selected. Copy it from here.";
    }
  }
  const button = el("button", { "aria-describedby": code.id, onclick: copy }, "Copy");
  return el("div", { class: "command" }, code, button, status);
}
