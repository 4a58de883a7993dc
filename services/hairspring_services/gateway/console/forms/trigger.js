// Adding and editing a trigger. A new one takes `workflow`, `source`, `topic`, `queue` or `copy` from the address.

import { path, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go, reload } from "../core/router.js";
import { may } from "../core/session.js";
import { button } from "../ui/button.js";
import { heading } from "../ui/layout.js";
import { empty, notice } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { editor } from "./editor.js";
import { Form } from "./form.js";

export const styles = [new URL("forms.css", import.meta.url), new URL("../triggers/triggers.css", import.meta.url)];

/** What was typed and not saved, by address, so that following a link or signing in again loses nothing. */
const unsaved = new Map();
addEventListener("beforeunload", (event) => unsaved.has(location.hash) && event.preventDefault());

async function startingPoint(page) {
  const { workflow, topic, queue, copy } = page.query;
  if (page.params.name) return page.get(path`/triggers/${page.params.name}/draft`);
  if (copy) {
    const { draft } = await page.get(path`/triggers/${copy}/draft`);
    return { draft: { ...draft, name: `${copy} copy`, replaces: null } };
  }
  const source = topic ? { event: { topic } } : queue && { queue: { name: queue } };
  return { draft: { name: "", trigger: { workflow, ...source }, alert: null, replaces: null } };
}

const ownerWarning = (owner) =>
  notice(
    "warn",
    h("strong", "A file owns this trigger. "),
    ["The next apply by the owner ", h("code", owner), " will overwrite what you change here. "],
    "To keep a change, copy the YAML into that file.",
  );

export default async function (page) {
  const [name, address] = [page.params.name, location.hash];
  const home = name ? path`#/triggers/${name}` : "#/triggers";
  const top = heading(name ? "Edit" : "Add trigger", { back: [name ?? "Triggers", home] });
  page.setTitle(name ? `Edit ${name}` : "Add trigger");
  if (!may("define")) return page.show(top, empty("Your role may not change definitions"));

  const asked = [
    startingPoint(page),
    page.get("/definitions/schema"),
    page.get("/names"),
    name && page.get(path`/triggers/${name}`),
  ];
  const [start, schema, choices, applied] = await Promise.all(asked);
  const kept = unsaved.get(address);
  const signals = applied?.constraints?.filter(({ guid }) => guid) ?? [];
  const form = new Form(page, {
    draft: kept?.draft ?? start.draft,
    schema,
    choices,
    otherAlerts: start.other_alerts ?? [],
    signals,
  });
  form.yaml = kept?.yaml ?? null;
  const { element, soundDraft } = editor(page, form);
  const refusal = h("div", { role: "alert" });
  form.onChange = () => unsaved.set(address, form);
  form.onTrouble = (error) =>
    page.signal.aborted || fill(refusal, notice("warn", `${error.message} What you typed is kept.`));
  form.watch(refusal, () => refusal.querySelector("button") || fill(refusal));

  const discard = (then) => () => (unsaved.delete(address), then());
  async function overwrite() {
    const current = await page
      .get(path`/triggers/${name}/draft`)
      .catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    form.draft = { ...form.draft, replaces: current?.draft.replaces ?? null };
    await save();
  }
  function showConflict() {
    const ways = h(
      "div.row",
      button("Save mine over it", overwrite, { small: true }),
      button("Discard mine", discard(reload), { small: true }),
    );
    fill(
      refusal,
      notice(
        "bad",
        h("div.spread", "This trigger was changed or deleted while you were editing. Nothing was saved.", ways),
      ),
    );
  }
  async function save() {
    fill(refusal);
    const draft = await soundDraft();
    if (!draft) return form.preview.is_stale && showConflict();
    try {
      await post("/drafts/save", draft);
    } catch (error) {
      if (error.errors?.length && !(await soundDraft())) return form.preview.is_stale && showConflict();
      throw error;
    }
    unsaved.delete(address);
    toast(`${name ? "Saved" : "Added"} ${draft.name}.`);
    go(path`#/triggers/${draft.name}`);
  }

  const saving = button(name ? "Save" : "Add trigger", save, { kind: "primary" });
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && saving.click();
  const actions = h(
    "div.row",
    saving,
    button(
      "Cancel",
      discard(() => go(home)),
    ),
    h("span.faint.small.wide-only", "Ctrl+Enter saves"),
  );
  const restored = h(
    "div.spread",
    "These are your unsaved changes from before.",
    button("Discard them", discard(reload), { small: true }),
  );
  page.show(
    top,
    start.owner && start.owner !== "api" && ownerWarning(start.owner),
    !choices.names.workflows &&
      notice("warn", "A trigger runs a workflow, and none is defined. Apply one from a file first."),
    kept && notice("busy", restored),
    h("div", { onkeydown }, element, h("div.form-footer.stack", refusal, actions)),
  );
  if (!name) element.querySelector("input, textarea").focus();
  await form.check();
}
