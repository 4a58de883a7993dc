// The console. To add a page, list it in pages.js and write its module:
//
//   export const styles = [new URL("things.css", import.meta.url)];   // optional; loaded before the page is drawn
//   export default async function (page) {                            // core/page.js says what `page` has
//     const list = table({ label: "Things", columns: [{ title: "Name", cell: (thing) => thing.name }],
//                          key: (thing) => thing.name, load: (paging) => page.get("/things", paging) });
//     page.show(heading("Things", { actions: may("act") && button("Add", add, { kind: "primary" }) }), list.element);
//     await page.poll(list.refresh, 3000);
//   }
//
// Build elements with core/dom.js, which never parses text as markup. Components are in ui/, one kind a file,
// and colours and sizes in styles/tokens.css. A stylesheet stays loaded, so prefix a page's classes with its name.

import { fill } from "./core/dom.js";
import { startRouter, stopRouter } from "./core/router.js";
import { onSignedOut, resume, signIn } from "./core/session.js";
import { frame } from "./frame.js";
import { signInPage } from "./sign-in.js";

const app = document.getElementById("app");

function enter() {
  const { element, main, markSection } = frame();
  fill(app, element);
  startRouter(main, markSection);
}

function askToSignIn(problem) {
  stopRouter();
  document.title = "Sign in · Hairspring";
  fill(app, signInPage(enter, problem));
  app.querySelector("input").focus();
}

const codeInLink = () => location.hash.match(/^#signin=(.+)$/)?.[1];

async function start() {
  const code = codeInLink();
  let problem;
  if (code) {
    stopRouter();
    history.replaceState(null, "", "#/");
    await signIn({ code }).catch((error) => (problem = error.message));
  }
  // A link that was used before is no obstacle to a browser that is still signed in.
  const signedIn = await resume().catch((error) => void (problem = error.message));
  if (signedIn) enter();
  else askToSignIn(problem);
}

onSignedOut(askToSignIn);
addEventListener("hashchange", () => codeInLink() && start());
start();
