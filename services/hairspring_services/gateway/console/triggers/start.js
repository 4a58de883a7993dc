// Firing a trigger by hand, for real or as a test.

import { parseJson, path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { inputControl } from "../forms/inputs.js";
import { recentEvents } from "../forms/sample.js";
import { isOfType, listed, showValue } from "../forms/values.js";
import { button } from "../ui/button.js";
import { dialog } from "../ui/dialog.js";
import { field, input, textarea } from "../ui/field.js";
import { notice } from "../ui/states.js";
import { toast } from "../ui/toast.js";

function inputField(name, declared, mapped, hasData) {
  const inherited = mapped.has(name) ? mapped.get(name) : declared.default;
  const from = mapped.has(name)
    ? "the trigger's value"
    : inherited !== undefined
      ? "the workflow's default"
      : hasData && "the field of the event's data";
  let value;
  const control = inputControl(declared.type, undefined, (typed) => (value = typed), {
    placeholder: showValue(inherited),
  });
  const hint = [declared.description, `Of type ${declared.type}`, from ? `Left empty, it takes ${from}` : "Required"];
  const element = field(name, control, {
    hint: hint
      .filter(Boolean)
      .map((part) => part.replace(/\.?$/, "."))
      .join(" "),
  });
  function fault(data) {
    if (value === undefined)
      return inherited === undefined && !Object.hasOwn(Object(data), name) && "Nothing gives this input a value.";
    const fits =
      declared.type === "any" || isOfType(value, declared.type) || (value === null && declared.default === null);
    return !fits && `This must be of type ${declared.type}.`;
  }
  return Object.assign(element, { fault, entry: () => [name, value] });
}

function dataField(page, topics) {
  const element = field("Event's data", textarea({ rows: 5, placeholder: "{}" }), {
    hint: "JSON. The condition is not applied to it.",
  });
  async function useLatest() {
    const [latest] = await recentEvents(page, topics, 1);
    element.setError(latest ? null : "No retained event is on this trigger's topics.");
    if (latest) element.control.value = JSON.stringify(latest.data, null, 2);
  }
  if (topics.length) element.append(h("div", button("Use the latest event", useLatest, { small: true })));
  return element;
}

/** Gives the run's id, or undefined if it is called off. */
export async function start(page, { name, state, workflow, definition }, mode) {
  const { inputs } = await page.get(path`/workflows/${workflow}`);
  const mapped = new Map(Object.entries(definition.inputs ?? {}));
  const hasData = Boolean(definition.event || definition.poll) || JSON.stringify(definition).includes("event.data");
  const fields = Object.entries(inputs).map(([input, declared]) => inputField(input, declared, mapped, hasData));
  const data = hasData && dataField(page, listed(definition.event?.topic));
  const key =
    definition.key &&
    field("Key", input({ placeholder: definition.key }), { hint: "Left empty, it is worked out from the data." });
  // One id for the dialog, so that pressing again after a lost answer makes no second run.
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };

  async function submit() {
    const body = {
      mode,
      inputs: Object.fromEntries(fields.map((one) => one.entry())),
      key: (key && key.control.value) || null,
    };
    try {
      body.data = parseJson((data && data.control.value.trim()) || "{}");
    } catch {
      data.setError("This is not JSON.");
      return false;
    }
    const faults = fields.map((one) => one.fault(body.data) || null);
    fields.forEach((one, index) => one.setError(faults[index]));
    return !faults.some(Boolean) && (await post(path`/triggers/${name}/fire`, body, { headers })).run_id;
  }

  const isTest = mode === "test";
  const about = isTest
    ? "A test run records what each step would do, and has no outside effect."
    : `This makes one run of ${workflow}.`;
  const content = [
    h("p.muted", about),
    state === "paused" && notice("warn", "The trigger is paused, so the run will wait."),
    fields,
    data,
    key,
  ];
  const run = await dialog({
    title: `${isTest ? "Test" : "Start"} ${name}`,
    content,
    action: isTest ? "Run the test" : "Start",
    submit,
  });
  if (run) toast([isTest ? "Made a test run. " : "Made a run. ", h("a", { href: path`#/runs/${run}` }, "Open it")]);
  return run;
}
