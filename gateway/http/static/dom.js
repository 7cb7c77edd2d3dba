// Builds elements. Children that are strings become text nodes, so nothing is ever read as markup.

export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const byId = (id) => document.getElementById(id);

/** Like `replaceChildren`, with the children that `el` takes. */
export const fill = (node, ...children) => node.replaceChildren(...children.flat().filter(Boolean));

/** A press can put another button under the pointer or the focus, which a double click or a held key would press too. */
export function pressButtonsOnce() {
  const stop = (event) => {
    if (!event.target.closest("button:not([data-repeats])")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", (event) => event.detail > 1 && stop(event), true);
  document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && stop(event), true);
}

export const isTyping = ({ target }) => target.matches("textarea, input:not([type=checkbox])");

/** Paper can't be clicked, so the folded parts of lists are opened for it. */
export function unfoldInPrint() {
  addEventListener("beforeprint", () => {
    const folded = document.querySelectorAll("details.more:not([open])");
    for (const details of folded) details.open = true;
    addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
  });
}
