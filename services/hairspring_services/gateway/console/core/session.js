// Who is signed in. The cookie is the gateway's, and scripts cannot read it.

import { credentials, get, post, remove } from "./api.js";

export let session = null;
let signedOut = () => {};

/** Whether the role may "read", "act", "define" or "administer". The API decides; this only hides what it would refuse. */
export const may = (what) => session?.may.includes(what) ?? false;

function keep(found) {
  session = found;
  credentials.csrf = found?.csrf;
  return found;
}

export const signIn = async (proof) => keep(await post("/session", proof));

export async function resume() {
  try {
    return session ?? keep(await get("/session"));
  } catch (error) {
    if (error.status !== 401) throw error;
    return null;
  }
}

export async function signOut() {
  await remove("/session");
  keep(null);
  signedOut();
}

export function onSignedOut(callback) {
  signedOut = callback;
  credentials.onRefused = () => {
    if (!session) return;
    keep(null);
    callback("You were signed out. Sign in again to go on.");
  };
}
