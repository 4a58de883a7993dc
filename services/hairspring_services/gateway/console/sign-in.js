import { h } from "./core/dom.js";
import { signIn } from "./core/session.js";
import { brand } from "./frame.js";
import { field, input } from "./ui/field.js";

export function signInPage(enter, problem) {
  const control = input({ type: "password", autocomplete: "current-password", required: true });
  const token = field("Token", control);
  token.setError(problem);
  async function submit(event) {
    event.preventDefault();
    try {
      await signIn({ token: control.value.trim() });
    } catch (error) {
      token.setError(error.message);
      return control.focus();
    }
    enter();
  }
  return h(
    "main.sign-in",
    h(
      "form.card.stack",
      { onsubmit: submit },
      h("h1.brand", brand()),
      token,
      h("button.button.primary", "Sign in"),
      h("p.muted.small", "Paste an API token, or open the link that ", h("code", "hairspring up"), " prints."),
    ),
  );
}
