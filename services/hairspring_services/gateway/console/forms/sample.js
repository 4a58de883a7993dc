// The event that a draft is tried against: a recent one on its topics, or one that is typed.

import { parseJson } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { span } from "../core/format.js";
import { button } from "../ui/button.js";
import { field, select, textarea } from "../ui/field.js";
import { notice } from "../ui/states.js";
import { listed } from "./values.js";

const MOST_TOPICS = 5;

/** The newest first, without those that are too large to list. */
export async function recentEvents(page, topics, limit = 10) {
  const pages = await Promise.all(topics.slice(0, MOST_TOPICS).map((topic) => page.get("/events", { topic, limit })));
  const events = pages.flatMap(({ items }) => items).filter((event) => event.has_data);
  return events.sort((a, b) => Date.parse(b.arrived_at) - Date.parse(a.arrived_at)).slice(0, limit);
}

function verdict(trial) {
  if (trial.error) return notice("bad", h("strong", "Would make a failed run: "), trial.error);
  if (trial.matched)
    return notice("good", h("strong", "Matches."), trial.key !== null && [" Its key is ", h("code", trial.key), "."]);
  const failed = [...new Set(trial.tests.filter((test) => !test.passed && !test.excused).map((test) => test.path))];
  return notice(
    "warn",
    h("strong", "Does not match: "),
    failed.length ? ["see ", h("code", failed.join(", "))] : trial.reason,
  );
}

export function samplePicker(page, form) {
  let [events, topics, isTyped] = [[], null, false];
  const [picking, result] = [h("div.form-row"), h("div", { role: "status" })];
  const text = textarea({ rows: 10, placeholder: '{"status": "paid"}', oninput: typed });
  const data = field("Its data", text);

  function use(event) {
    isTyped = false;
    form.sample = event
      ? { id: event.id, topic: event.topic, time: event.time, headers: event.headers, data: event.data }
      : null;
    text.value = event ? JSON.stringify(event.data, null, 2) : "";
    data.setError(null);
    form.previewSoon();
  }

  function typed() {
    isTyped = Boolean(text.value.trim());
    try {
      form.sample = isTyped ? { ...form.sample, data: parseJson(text.value) } : null;
    } catch {
      form.sample = null;
      setTimeout(() => form.sample || data.setError("This is not JSON yet."));
    }
    form.previewSoon();
  }

  async function load() {
    const wanted = topics;
    // A topic that is half typed is refused, and the form says so beside it.
    const found = await recentEvents(page, wanted).catch(() => []);
    if (wanted !== topics) return;
    events = found;
    const age = (event) => span((Date.now() - Date.parse(event.arrived_at)) / 1000, 1);
    const options = events.map((event, index) => [index, `${age(event)} ago · ${event.topic} · ${event.id}`]);
    const choice = select(options, { "aria-label": "Recent event", onchange: () => use(events[choice.value]) });
    const again = button("Look for new events", load, { kind: "quiet", icon: "retry", iconOnly: true });
    const lack = wanted.length
      ? "No recent event is on these topics. Type one to try."
      : "Type an item or event to try.";
    fill(picking, events.length ? choice : h("p.muted.small", lack), wanted.length > 0 && again);
    if (!isTyped) use(events[0]);
    else if (form.sample) ((form.sample = { data: form.sample.data }), form.previewSoon());
  }

  const element = h("section.card.stack", { hidden: true }, h("h2", "Try an event"), picking, data, result);
  form.watch(element, ({ draft, trial }) => {
    if (!draft) return;
    element.hidden = !draft.trigger.event && !draft.trigger.poll;
    fill(result, trial && verdict(trial));
    const wanted = listed(draft.trigger.event?.topic).filter((topic) => typeof topic === "string");
    if (String(wanted) === (topics && String(topics))) return;
    topics = wanted;
    load();
  });
  return element;
}
