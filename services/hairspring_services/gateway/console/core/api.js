// The public API. Paths are given without /v1.

const BASE = new URL("../v1", location.href).pathname;

/** Set by session.js. */
export const credentials = { csrf: null, onRefused: () => {} };

/** `status` is 0 when nothing answered. `errors` lists the faults in refused definitions, each with its `path`. */
export class ApiError extends Error {
  constructor(status, detail, errors) {
    super(detail);
    this.status = status;
    this.errors = errors ?? [];
  }
}

/** A tag for paths and links that escapes each value: path`/triggers/${name}`, path`#/runs?trigger=${name}`. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function queryString(query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== "")));
  return text && `?${text}`;
}

// A number that JavaScript would round or respell is kept as it was written. JSON.stringify gives its digits back.
const LONG_OR_PADDED = /[\d.]{17}|\d{16}|\.\d+0\b/;
const exactly = (_, value, { source }) =>
  typeof value === "number" && LONG_OR_PADDED.test(source) && String(value) !== source ? JSON.rawJSON(source) : value;
export const parseJson = (text) => JSON.parse(text, JSON.rawJSON && LONG_OR_PADDED.test(text) ? exactly : null);

/** Sends `body` as JSON, or `text` as it is. Gives the reply's JSON, or its text if it is not JSON. */
export async function request(method, route, { query, body, text, headers, signal } = {}) {
  headers = {
    ...(body !== undefined && { "Content-Type": "application/json" }),
    ...(method !== "GET" && credentials.csrf && { "X-CSRF-Token": credentials.csrf }),
    ...headers,
  };
  let response, reply;
  try {
    response = await fetch(BASE + route + queryString(query), {
      method,
      headers,
      signal,
      body: text ?? JSON.stringify(body),
    });
    reply = await response.text();
  } catch (error) {
    throw signal?.aborted ? error : new ApiError(0, "The gateway is not answering.");
  }
  if (reply && /json\s*(;|$)/.test(response.headers.get("Content-Type"))) reply = parseJson(reply);
  if (response.ok) return reply;
  if (response.status === 401 && route !== "/session") credentials.onRefused();
  throw new ApiError(response.status, reply?.detail ?? `The gateway answered ${response.status}.`, reply?.errors);
}

export const get = (route, query, options) => request("GET", route, { query, ...options });
export const post = (route, body = {}, options) => request("POST", route, { body, ...options });
export const put = (route, body, options) => request("PUT", route, { body, ...options });
export const remove = (route, options) => request("DELETE", route, options);
