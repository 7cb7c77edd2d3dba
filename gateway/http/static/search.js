// The search among a question's options, when there are many.

import { byId, el } from "./dom.js";

const searchable = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();

/** `draw` fills the `list` with some options. `verbFor` says what Enter does to one. */
export function searchField(options, { noun, list, draw, verbFor }) {
  const found = el("p", { class: "aside", role: "status" });
  const input = el("input", {
    id: "search",
    type: "search",
    dir: "auto",
    placeholder: `Type to search ${options.length} ${noun}s`,
    "aria-label": `Search the ${noun}s`,
    "aria-keyshortcuts": "/",
    autocomplete: "off",
    autocapitalize: "off",
    oninput() {
      const query = searchable(input.value);
      const matches = query ? matching(options, query) : options;
      // Digits are typed into the search, so they are no keys here.
      draw(matches, !query);
      list.classList.toggle("searched", Boolean(query));
      list.scrollTop = 0;
      const summary = matches.length
        ? `${matches.length} found. Enter ${verbFor(matches[0])} the first.`
        : `No ${noun} has these words.`;
      found.textContent = query && summary;
    },
    onkeydown(event) {
      if (event.isComposing) return;
      const enters = event.key === "Enter" && !event.repeat;
      if (enters && searchable(input.value)) list.firstChild?.click();
      else if (enters && !input.value) byId("save")?.click();
      else if (event.key === "Escape") endSearch();
      else return;
      event.preventDefault();
    },
  });
  return el("div", { class: "field" }, input, found);
}

/** Brings back the whole list, and with it the keys. */
export function endSearch() {
  const input = byId("search");
  if (input?.value) {
    input.value = "";
    input.dispatchEvent(new Event("input"));
  }
  byId("question").focus({ preventScroll: true });
}

/** The very name first, then names that have all the words, then descriptions. "topup" is as good as "top up". */
export function matching(options, typed) {
  const query = searchable(typed);
  const has = (text) => query.split(" ").every((word) => text.includes(word));
  const joined = (text) => text.replaceAll(" ", "");
  const rank = (option) => {
    const [name, description] = [option.name, option.description ?? ""].map(searchable);
    const exact = [name === query, joined(name) === joined(query)];
    return [...exact, has(name), has(joined(name)), has(`${name} ${description}`)].indexOf(true);
  };
  return options.filter((option) => rank(option) >= 0).sort((one, other) => rank(one) - rank(other));
}
