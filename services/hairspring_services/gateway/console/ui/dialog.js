// Modal dialogs. The browser keeps the focus inside, closes on Escape, and gives the focus back.

import { fill, h, uniqueId } from "../core/dom.js";
import { button } from "./button.js";
import { notice } from "./states.js";

/**
 * Resolves to what `submit` returns (true for nothing), or to undefined if it is dismissed. If `submit` returns false
 * or throws, the dialog stays open with what was typed. With no `action` it only shows `content`.
 */
export function dialog({ title, content, action, kind = "primary", submit = () => true, wide }) {
  const problem = h("div", { role: "alert" });
  const confirmButton = action && h(`button.button.solid.${kind}`, action);
  const id = uniqueId();
  let result;
  async function onsubmit(event) {
    event.preventDefault();
    if (!confirmButton || confirmButton.ariaBusy === "true") return;
    confirmButton.ariaBusy = true;
    fill(problem);
    try {
      const outcome = (await submit()) ?? true;
      if (outcome === false) return element.querySelector("[aria-invalid]")?.focus();
      result = outcome;
      element.close();
    } catch (error) {
      fill(problem, notice("bad", error.message));
    } finally {
      confirmButton.ariaBusy = null;
    }
  }
  const footer = h("footer.row", button(action ? "Cancel" : "Close", () => element.close()), confirmButton);
  const element = h(
    wide ? "dialog.wide" : "dialog",
    { "aria-labelledby": id },
    h("form.stack", { onsubmit }, h("h2", { id }, title), content, problem, footer),
  );
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) =>
    element.addEventListener("close", () => {
      element.remove();
      resolve(result);
    }),
  );
}

/** Asks before something that cannot be undone. */
export const confirm = (title, text, action, kind = "danger") => dialog({ title, content: h("p", text), action, kind });
