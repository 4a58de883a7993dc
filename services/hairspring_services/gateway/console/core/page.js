// What a page is given. Whatever it starts through this ends when the page is left.

import { get, queryString } from "./api.js";
import { fill, h } from "./dom.js";

export class Page {
  params = {};
  #main;
  #shown = false;
  #hash = location.hash;
  #trouble = h("div.trouble", { role: "alert" });

  /** `query` is the parameters after `?` as an object, and `signal` is aborted when the page is left. */
  constructor(main, path, query, signal) {
    this.#main = main;
    this.path = path;
    this.query = Object.fromEntries(new URLSearchParams(query));
    this.signal = signal;
    signal.addEventListener("abort", () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close()));
  }

  /** The last page stays up until this is called. */
  show(...children) {
    if (this.signal.aborted) return;
    fill(this.#main, this.#trouble, h("div.page", children));
    if (!this.#shown) scrollTo(0, 0);
    this.#shown = true;
  }

  setTitle(title) {
    if (!this.signal.aborted) document.title = `${title} · Hairspring`;
  }

  /** Keeps filters in the address, without drawing the page again. An empty value is taken out. */
  setQuery(changes) {
    Object.assign(this.query, changes);
    // The address changes a moment before the page is told that it is left, and must not be put back.
    if (this.signal.aborted || location.hash !== this.#hash) return;
    history.replaceState(null, "", `#${this.path}${queryString(this.query)}`);
    this.#hash = location.hash;
  }

  get(route, query) {
    return get(route, query, { signal: this.signal });
  }

  /**
   * Awaits `work` once, and throws what it throws. Then repeats it, `every` ms after each turn and only while the
   * tab is visible; a later failure shows as a banner until a turn succeeds. `every` may be a function.
   */
  async poll(work, every = 3000) {
    await work();
    this.#repeat(work, every);
  }

  async #repeat(work, every) {
    for (;;) {
      await new Promise((done) => setTimeout(done, typeof every === "function" ? every() : every));
      while (document.hidden) await new Promise((done) => addEventListener("visibilitychange", done, { once: true }));
      if (this.signal.aborted) return;
      try {
        await work();
        fill(this.#trouble);
      } catch (error) {
        if (this.signal.aborted) return;
        if (error.status === undefined) console.error(error);
        this.#trouble.textContent = `${error.message} What is shown may be out of date.`;
      }
    }
  }
}
