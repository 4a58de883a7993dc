// A draft as a form or as YAML, beside its preview and its problems.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { firingList } from "../triggers/firings.js";
import { card } from "../ui/layout.js";
import { tabs } from "../ui/tabs.js";
import { toast } from "../ui/toast.js";
import { locate, mark, reveal, titleOf } from "./marks.js";
import { samplePicker } from "./sample.js";
import { sections } from "./sections.js";
import { yamlView } from "./yaml.js";

const MOST_LISTED = 20;

function stepList(workflow) {
  const steps = workflow.steps
    .slice(0, MOST_LISTED)
    .map(({ id, kind }) => h("li", h("span.clip", id), h("span.muted", kind)));
  const more =
    workflow.steps.length > steps.length && h("p.muted.small", `And ${workflow.steps.length - steps.length} more.`);
  return card(
    "What it runs",
    h("div.stack", workflow.description && h("p.muted", workflow.description), h("ol.form-steps", steps), more),
  );
}

/** Gives {element, soundDraft()}. The latter gives null, after showing why, if the draft has problems. */
export function editor(page, form) {
  const [view, listing, firings, steps] = [h("div"), h("div"), h("div"), h("div")];
  let [isInsisting, problems] = [false, []];

  function inYaml({ draft, problems: found }) {
    if (draft && !form.isNew && draft.name !== form.draft.name) {
      return [
        {
          message: "A trigger cannot be renamed. Put its name back, or make a copy",
          show: () => view.firstChild.selectLine(2),
        },
      ];
    }
    return found.map(({ line, path, message }) => ({
      title: line && `Line ${line}`,
      message: [path.slice(2).join("."), message].filter(Boolean).join(": "),
      show: () => view.firstChild.selectLine(line ?? 1),
    }));
  }

  function inForm(preview) {
    const located = locate(view, preview.problems, preview.draft);
    mark(
      view,
      located.filter(({ isGap }) => isInsisting || !isGap),
    );
    return located.map((one) => ({
      ...one,
      title: titleOf(one.place),
      show: () => (one.place ? reveal(one.place) : listing.scrollIntoView()),
    }));
  }

  function draw(preview) {
    problems = form.yaml === null ? inForm(preview) : inYaml(preview);
    const shown = problems.filter(({ isGap }) => isInsisting || !isGap);
    const entry = ({ title, message, show }) =>
      h("li", h("button", { type: "button", onclick: show }, title && h("strong", title), message));
    fill(
      listing,
      shown.length > 0 &&
        card(plural(shown.length, "problem"), h("ul.form-problems", shown.slice(0, MOST_LISTED).map(entry))),
    );
    const { schedule, poll } = preview.draft?.trigger ?? {};
    const waiting = h("p.muted", "They appear here once the schedule is complete.");
    const title = poll ? "Next fetches" : "Next firings";
    fill(
      firings,
      (schedule || poll?.schedule) && card(title, preview.schedule ? firingList(preview.schedule) : waiting),
    );
    fill(steps, form.workflow && stepList(form.workflow));
  }

  async function open(wanted) {
    if ((wanted === "yaml") === (form.yaml !== null)) return;
    if (wanted === "yaml") {
      form.yaml = (await post("/drafts/yaml", form.draft)).yaml;
    } else {
      const { draft } = await form.check();
      if (!draft || (!form.isNew && draft.name !== form.draft.name))
        throw new Error("The form cannot show this YAML. Mend it first.");
      Object.assign(form, { draft, yaml: null });
    }
    drawView();
    await form.check();
  }

  function drawView() {
    fill(view, form.yaml === null ? sections(form, page.query.source) : yamlView(form));
  }

  let opening = Promise.resolve();
  function onChange(wanted) {
    opening = opening
      .then(() => open(wanted))
      .catch((error) => {
        if (page.signal.aborted) return;
        toast(error.message, "bad");
        views.choose(form.yaml === null ? "form" : "yaml");
      });
  }

  const entries = [
    { id: "form", title: "Form", content: view },
    { id: "yaml", title: "YAML", content: view },
  ];
  const views = tabs(entries, { selected: form.yaml === null ? "form" : "yaml", onChange });
  const aside = h("aside.form-aside", { "aria-label": "Preview" }, listing, firings, samplePicker(page, form), steps);
  drawView();
  form.watch(aside, draw);

  async function soundDraft() {
    await opening;
    isInsisting = true;
    const { draft } = await form.check();
    problems[0]?.show();
    return problems.length ? null : draft;
  }
  return { element: h("div.form-layout", views, aside, form.offers.element), soundDraft };
}
