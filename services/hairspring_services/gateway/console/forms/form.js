// The state of one form: its draft, what it may choose from, and the API's latest preview of it.

import { path, post } from "../core/api.js";
import { offers } from "./offers.js";
import { Shape } from "./shapes.js";

const PAUSE_IN_TYPING = 250;

export class Form {
  /** The text being edited in place of the draft, while the YAML view is open. */
  yaml = null;
  sample = null;
  workflow = null;
  preview = null;
  onChange = () => {};
  onTrouble = () => {};
  #page;
  #watchers = new Map();
  #timer;
  #latest;

  constructor(page, { draft, schema, choices, otherAlerts, signals }) {
    this.#page = page;
    Object.assign(this, { draft, otherAlerts, signals, ...choices });
    this.isNew = !draft.replaces;
    this.triggerShape = new Shape(schema.$defs.Trigger, schema.$defs);
    this.alertShape = new Shape(schema.$defs.Alert, schema.$defs);
    this.offers = offers(page, this);
    page.signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  /** Calls `draw(preview)` after each preview, for as long as the element is on the page. */
  watch(element, draw) {
    this.#watchers.set(element, draw);
  }

  changed() {
    this.onChange();
    this.previewSoon();
  }

  previewSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.check().catch(this.onTrouble), PAUSE_IN_TYPING);
  }

  /** Previews the draft as it is now. If another check overtakes this one, both give the later answer. */
  check() {
    clearTimeout(this.#timer);
    const mine = this.#ask().then(([preview, workflow]) => {
      if (mine !== this.#latest) return this.#latest;
      Object.assign(this, { preview, workflow });
      for (const [element, draw] of this.#watchers) {
        if (element.isConnected) draw(preview);
        else this.#watchers.delete(element);
      }
      return preview;
    });
    return (this.#latest = mine);
  }

  async #ask() {
    const body = { draft: this.draft, yaml: this.yaml, event: this.sample };
    const preview = await post("/drafts/preview", body, { signal: this.#page.signal });
    return [preview, await this.#workflowNamed(preview.draft?.trigger.workflow)];
  }

  async #workflowNamed(name) {
    if (name === this.workflow?.name) return this.workflow;
    return this.names.workflows?.includes(name) ? this.#page.get(path`/workflows/${name}`) : null;
  }
}
