// Asking why. The gateway searches the retained events for a second or so at a time, so this goes on asking.

import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";

/** `query` is that of GET /v1/why. While it takes long, `box` shows how far it has got. */
export async function askWhy(page, query, box) {
  for (let { cursor } = query; ; ) {
    const answer = await page.get("/why", { ...query, cursor });
    if (answer.trigger || answer.run || answer.event || !answer.next || !box.isConnected) return answer;
    cursor = answer.next;
    const done = answer.retained - answer.unsearched;
    fill(
      box,
      h(
        "div.searching",
        { role: "status" },
        h("progress", { max: answer.retained, value: done, "aria-label": "Search" }),
        h("span.muted", `Searched ${number(done)} of ${number(answer.retained)} retained events, newest first…`),
      ),
    );
  }
}
