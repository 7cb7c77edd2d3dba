// JSON in the browser's storage, which may be full, turned off or damaged. The API key is never put here.

import { ROOT } from "./api.js";

function orNull(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

export class Store {
  #area;
  #prefix;

  /** `area` is "localStorage" or "sessionStorage". `name` ends in the version of its format. */
  constructor(area, name) {
    this.#area = area;
    // Gateways under different paths of one host share its storage.
    this.#prefix = `systemone-gateway ${ROOT.pathname} ${name} `;
  }

  get(key) {
    return orNull(() => JSON.parse(window[this.#area].getItem(this.#prefix + key)));
  }

  /** Says whether it was stored. */
  set(key, value) {
    return orNull(() => window[this.#area].setItem(this.#prefix + key, JSON.stringify(value))) !== null;
  }

  delete(key) {
    orNull(() => window[this.#area].removeItem(this.#prefix + key));
  }

  values() {
    const keys = orNull(() => Object.keys(window[this.#area]).filter((key) => key.startsWith(this.#prefix))) ?? [];
    return keys.map((key) => this.get(key.slice(this.#prefix.length))).filter(Boolean);
  }
}
