// Joins the review page's parts.

import { byId, pressButtonsOnce, unfoldInPrint } from "./dom.js";
import { Labelling } from "./labelling.js";
import { unmark } from "./problems.js";
import { showQuality } from "./quality.js";
import { Queue } from "./queue.js";

let labelling;
const queue = new Queue(() => (labelling ??= new Labelling(queue)).refresh());

function show() {
  const view = location.hash === "#quality" ? "quality" : "queue";
  for (const name of ["queue", "quality"]) {
    byId(`${name}-view`).hidden = name !== view;
    document.querySelector(`nav [href="#${name}"]`).ariaCurrent = name === view ? "page" : null;
  }
  // Someone who only looks at the quality must not hold an item.
  if (view === "queue") queue.open();
  else showQuality();
}

function useKey() {
  unmark(document);
  byId("key").blur();
  show();
}

addEventListener("hashchange", show);
byId("hours").onchange = showQuality;
byId("key").onchange = useKey;

pressButtonsOnce();
unfoldInPrint();
show();
