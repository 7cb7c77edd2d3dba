// The question before a finish that may come too early.

import { byId, el, fill } from "./dom.js";
import { skippedWarning } from "./progress.js";

/** Says whether to finish. */
export function confirmFinish(progress) {
  const dialog = byId("confirmation");
  fill(
    byId("reasons"),
    el("p", {}, el("b", {}, progress.advice)),
    skippedWarning(progress),
    el(
      "p",
      {},
      "You can go on labelling afterwards and finish again. But every finish tests the same random rows again, " +
        "so each is held to a stricter standard than the last.",
    ),
  );
  byId("go-on").onclick = () => dialog.close();
  byId("finish-now").onclick = () => dialog.close("finish");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "finish")));
}
