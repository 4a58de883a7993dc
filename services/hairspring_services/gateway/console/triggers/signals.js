// How to send the signal that an external constraint waits for.

import { h } from "../core/dom.js";
import { codeView } from "../ui/code.js";
import { tabs } from "../ui/tabs.js";

export function signalInstructions({ guid, nats_prefix: prefix }) {
  const url = new URL(`../v1/constraints/${guid}`, location.href);
  const ways = [
    ["HTTP", `curl -X POST ${url}`],
    ["NATS", `nats request ${prefix}.${guid} ''`],
    ["SQL", `SELECT hairspring.satisfy('${guid}');`],
  ];
  return h(
    "div.stack",
    tabs(ways.map(([title, text]) => ({ id: title, title, content: codeView(text) }))),
    h("p.muted.small", "The address is its own credential: whoever has it can send the signal."),
  );
}
