// What the form says about an option. One that is not listed here gets its key as a label, and the schema's description.

import { words } from "../core/format.js";

const TEMPLATE = { example: "{{ event.data.id }}", mono: true };

// By the end of the option's path; the longest wins. `names` is a kind that it must be one of, and `offers` one that it may be.
const OPTIONS = {
  workflow: { names: "workflows" },
  labels: { item: "label" },
  topic: { label: "Topics", item: "topic", example: "orders.created", mono: true, offers: "topics" },
  "trigger.event": {
    label: "Also listen to events",
    hint: "The poll then backs them up. Give both one identity, under “Repeats and grouping”, and one run results.",
  },
  "event.topic": { hint: "Wildcards: orders.*, orders.>" },
  "event.since": {
    label: "First replay events since",
    hint: "An instant, or a duration back. Locked once saved.",
    example: "24h",
  },
  "event.webhook": { label: "Only from the webhook", names: "webhooks" },

  "schedule.at": { label: "Date and time" },
  at: { label: "At", item: "time" },
  cron: {
    label: "Cron expression",
    hint: "5 fields are Unix cron; 6 or 7 are Quartz.",
    example: "*/15 9-17 * * mon-fri",
    mono: true,
    wide: true,
  },
  rrule: {
    label: "Recurrence rule",
    hint: "RFC 5545, counted from the start.",
    example: "FREQ=WEEKLY;BYDAY=MO;BYHOUR=9",
    mono: true,
    wide: true,
  },
  between: { label: "Only between" },
  weekdays: { label: "On these days" },
  "daily.interval": { label: "Every how many days" },
  "weekly.interval": { label: "Every how many weeks" },
  "monthly.interval": { label: "Every how many months" },
  "monthly.day": { label: "Day of the month", hint: "A short month uses its last day." },
  nth: { label: "Which" },
  of: { label: "Kind of day" },
  offset_days: { label: "Moved by days", hint: "Negative is earlier." },
  timezone: { label: "Time zone", offers: "zones" },
  start_at: { label: "Not before" },
  end_after: { label: "End after firings" },
  spread: { hint: "Fires at a fixed offset inside this window." },
  missed: {
    label: "After downtime",
    keywords: { once: "Fire once", restart: "Fire, and count afresh", all: "Fire all that were missed", skip: "Skip" },
  },

  "poll.id": { label: "An item's identity", ...TEMPLATE },
  "poll.repeat": { label: "Fire for every item at every poll" },
  url: { label: "URL", example: "https://api.example.com/orders", mono: true, wide: true },
  connection: { names: "connections" },
  "http.items": { label: "Path to the items", example: "data.items", mono: true },
  "http.next": { label: "Path to the next page", example: "links.next", mono: true },
  "http.query": { label: "Query parameters", item: "parameter", long: false },
  next_param: { label: "Parameter for the next page" },
  headers: { item: "header" },
  json: { label: "JSON body", wide: true },
  form: { label: "Form body", item: "field" },
  body: { label: "Text body", long: true },
  sign: { label: "Sign with the secret" },
  ok_status: { label: "Statuses that are fine", item: "status" },
  allowed_hosts: { item: "host" },
  query: { label: "SQL query", long: true },
  params: { label: "Values for $1, $2, …", item: "value" },
  "cursor.from": { label: "An item's position", example: "{{ event.data.updated_at }}", mono: true },
  "cursor.since": { label: "First value", hint: "Locked once saved." },
  "rate_limit.per_key": { label: "Also for each key", hint: "The same limits, counted by the trigger's key." },
  "poll.cursor": { hint: "How far the poll has got. The request can use it as {{ cursor }}." },

  "queue.name": { label: "Queue", names: "queues" },
  min_items: { label: "Start at this many items" },
  max_runs: { label: "Most runs at once" },
  backlog_per_run: { label: "Items for each further run" },

  "activity.trigger": { label: "Follow the trigger", offers: "triggers" },
  "activity.steps": { item: "step", offers: "steps", hint: "All of them, unless some are listed." },
  start_when: {
    keywords: {
      any_starts: "Any of them starts",
      any_completes: "Any of them completes",
      all_complete: "All of them complete",
    },
  },
  use_data: { label: "Take that run's outputs and records" },

  "trigger.key": { hint: "The customer, order or device that each “per key” counts by.", ...TEMPLATE, wide: true },
  version: {
    hint: "An event older than its key's newest is dropped.",
    example: "{{ event.data.updated_at }}",
    mono: true,
    wide: true,
  },
  on_change: { label: "Fire only when the condition becomes true for a key" },
  first_sight: { label: "A key first seen true", keywords: { fire: "Fires", record: "Is only recorded" } },
  dedupe: { label: "Drop repeated events" },
  "dedupe.by": { label: "Also by identity", ...TEMPLATE },
  "dedupe.for": { label: "Remember for" },
  "debounce.max": { label: "At the latest after" },
  silence: { hint: "Fires once when a key has had no event for this long." },

  calendar: { names: "calendars", hint: "Runs start only on its working days." },
  off_days: {
    label: "A firing on a day off",
    usual: "skip",
    keywords: {
      skip: "Is skipped",
      next: "Moves to the next working day",
      previous: "Moves to the previous working day",
    },
  },
  maintenance_buffer: { hint: "No step starts this long before maintenance." },
  constraints: { item: "constraint" },
  "external.name": { label: "Signal's name" },
  "count.every": { label: "Check every" },
  "count.name": { label: "Name of the count" },
  valid_for: { label: "Keep an early signal for" },
  op: {
    label: "The count must be",
    keywords: { gte: "At least", gt: "More than", lte: "At most", lt: "Less than", eq: "Equal to", ne: "Other than" },
  },
  stop_checking: {
    label: "Give up at",
    hint: "An instant, a time of day, or a duration from the firing.",
    example: "06:00",
  },
  pool: { offers: "pools" },
  workers: { label: "Preferred workers", item: "worker", offers: "workers" },
  copies: { label: "Runs for each firing", hint: "A number, or all for one on each worker." },
  group: { label: "Shared with the group", offers: "groups" },
  overflow: { label: "When full" },
  delay: { hint: "Waits this long before starting." },
  ttl: { label: "Expire unless started within" },
  max_queue_time: { label: "Become urgent after waiting" },
  urgent_at: { label: "Become urgent at" },
  "retry.max": { label: "Most retries" },
  "retry.delay": { label: "First delay", hint: "It doubles each time." },
  "retry.errors": { label: "Only errors that contain", item: "text" },
  pause_after_failures: { label: "Pause after failed runs in a row" },
  "stop_after.from": { label: "Counted from when it" },
  "cancel_on.key": TEMPLATE,
  "cancel_on.when": { label: "Only if" },
  once_per_record: { label: "Fulfil a record once over all firings" },
  input_from: { label: "Take records from the trigger", offers: "triggers" },
  alert: { label: "Send an alert", hint: "It takes the trigger's name, and is deleted with it." },
  "alert.events": { label: "Tell of", keywords: { sla_at_risk: "SLA at risk" } },
  "alert.to": { label: "Contacts", item: "contact", names: "contacts" },
  "alert.modes": { label: "For runs in" },
  digest: { label: "Gather a storm for" },
};

export function wordingOf(path) {
  const keys = path.filter((part) => typeof part === "string");
  const ending = (count) =>
    Object.hasOwn(OPTIONS, keys.slice(-count).join(".")) ? OPTIONS[keys.slice(-count).join(".")] : {};
  return { label: words(keys.at(-1)), item: "entry", ...ending(1), ...ending(2) };
}

export const keywordLabel = (wording, keyword) => wording.keywords?.[keyword] ?? words(keyword);
