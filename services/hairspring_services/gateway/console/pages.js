// Every page. The first path that fits wins, and `:name` becomes `page.params.name`.

export const SECTIONS = [
  { title: "Overview", path: "/", icon: "overview" },
  { title: "Triggers", path: "/triggers", icon: "trigger" },
  { title: "Workflows", path: "/workflows", icon: "workflow" },
  { title: "Runs", path: "/runs", icon: "play" },
  { title: "Events", path: "/events", icon: "events" },
  { title: "Why?", path: "/why", icon: "search" },
  { title: "Plan", path: "/plan", icon: "plan" },
  { title: "Queues", path: "/queues", icon: "queue" },
  { title: "Workers", path: "/workers", icon: "worker" },
  { title: "Calendars", path: "/calendars", icon: "calendar" },
  { title: "Access", path: "/access", icon: "key", needs: "administer" },
];

// [path, section, module]
export const PAGES = [
  ["/", "Overview", "overview/overview.js"],

  ["/triggers", "Triggers", "triggers/list.js"],
  ["/triggers/:name", "Triggers", "triggers/trigger.js"],
  ["/triggers/:name/edit", "Triggers", "forms/trigger.js"],
  ["/new-trigger", "Triggers", "forms/trigger.js"],
  ["/workflows", "Workflows", "triggers/workflows.js"],

  ["/runs", "Runs", "runs/list.js"],
  ["/runs/:id", "Runs", "runs/run.js"],

  ["/events", "Events", "events/list.js"],
  ["/why", "Why?", "events/why.js"],
  ["/why/:id", "Why?", "events/why.js"],
  ["/plan", "Plan", "events/plan.js"],

  ["/queues", "Queues", "queues/list.js"],
  ["/queues/:name", "Queues", "queues/queue.js"],
  ["/workers", "Workers", "workers/list.js"],
  ["/calendars", "Calendars", "calendars/calendars.js"],
  ["/access", "Access", "access/access.js"],
];
