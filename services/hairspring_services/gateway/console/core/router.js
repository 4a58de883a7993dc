// From the address's fragment to a page. A page's module is fetched when it is first needed.

import { PAGES } from "../pages.js";
import { empty, failure } from "../ui/states.js";
import { h } from "./dom.js";
import { Page } from "./page.js";

const stylesheets = new Map();
let leave = new AbortController();
let stop = new AbortController();

/** An address that was typed or pasted can have a bare %, as in the event id `50%off`. */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function find(path) {
  for (const [pattern, section, module] of PAGES) {
    const found = path.match(`^${pattern.replace(/:(\w+)/g, "(?<$1>[^/]+)")}/?$`);
    if (!found) continue;
    const params = Object.entries(found.groups ?? {}).map(([name, value]) => [name, decoded(value)]);
    return { section, module, params: Object.fromEntries(params) };
  }
  return null;
}

/** For a component that brings a stylesheet: `await loadStyles(new URL("x.css", import.meta.url))`. */
export function loadStyles(url) {
  const href = String(url);
  const load = (done) => document.head.append(h("link", { rel: "stylesheet", href, onload: done, onerror: done }));
  if (!stylesheets.has(href)) stylesheets.set(href, new Promise(load));
  return stylesheets.get(href);
}

async function open(main, markSection) {
  leave.abort();
  leave = new AbortController();
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const page = new Page(main, path || "/", query, leave.signal);
  main.ariaBusy = true;
  try {
    const route = find(page.path);
    markSection(route?.section);
    page.setTitle(route?.section ?? "Not found");
    if (route) {
      page.params = route.params;
      const module = await import(`../${route.module}`);
      await Promise.all((module.styles ?? []).map(loadStyles));
      if (!page.signal.aborted) await module.default(page);
    } else {
      page.show(empty("There is no such page", null, h("a.button", { href: "#/" }, "Go to the overview")));
    }
  } catch (error) {
    if (page.signal.aborted) return;
    if (error.status === undefined) console.error(error);
    page.show(failure(error, reload));
  }
  if (!page.signal.aborted) main.ariaBusy = false;
}

export function startRouter(main, markSection) {
  stop = new AbortController();
  function follow() {
    if (location.hash.startsWith("#signin=")) return;
    main.focus({ preventScroll: true });
    open(main, markSection);
  }
  addEventListener("hashchange", follow, { signal: stop.signal });
  open(main, markSection);
}

export function stopRouter() {
  stop.abort();
  leave.abort();
}

/** Draws the current page afresh. */
export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** go(path`#/runs/${id}`) */
export function go(hash) {
  if (location.hash === hash) reload();
  else location.hash = hash;
}
