// Getting the token from a link or from the person.

import { keepToken, Refusal, request } from "./api.js";
import { submitting, useAction, useData, withValue } from "./ui.js";
import { useState } from "./vendor/hooks.js";
import { h } from "./vendor/preact.js";

/** @import { View } from "./vendor/preact.js" */

/**
 * Keeps the token only if the server takes it, so that a bad link signs nobody out.
 * @param {string} given the token, or the whole link
 */
export async function signIn(given) {
  const token = given.trim().split("#token=").pop() ?? "";
  try {
    await request("GET", "overview", undefined, token);
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) throw new Error("That token is not this console's.");
    throw error;
  }
  keepToken(token);
}

/** What this tab keeps while the person is at the identity provider. */
const ATTEMPT = "toolrack-sign-in";

/**
 * @param {Uint8Array} bytes
 * @returns {string}
 */
function base64Url(bytes) {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

/** @param {string} address the provider's, from the server */
async function goToProvider(address) {
  const [state, code_verifier] = [16, 32].map((size) => base64Url(crypto.getRandomValues(new Uint8Array(size))));
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(code_verifier));
  const redirect_uri = location.origin + location.pathname;
  sessionStorage.setItem(ATTEMPT, JSON.stringify({ state, code_verifier, redirect_uri }));
  const parameters = new URLSearchParams({ state, redirect_uri, code_challenge: base64Url(new Uint8Array(hash)) });
  location.assign(`${address}&${parameters}`);
}

/** Finishes a sign-in, if the provider has just sent the person back. */
export async function returnFromProvider() {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? "{}");
  sessionStorage.removeItem(ATTEMPT);
  history.replaceState(null, "", location.pathname);
  if (answer.get("state") !== attempt.state) throw new Error("That sign-in did not start here. Try again.");
  if (!answer.has("code"))
    throw new Error(`The sign-in failed: ${answer.get("error_description") ?? answer.get("error")}`);
  const { access_token } = await request("POST", "sign-in", { ...attempt, code: answer.get("code") });
  await signIn(access_token);
}

/** @returns {View} */
export function SignIn() {
  const [token, setToken] = useState("");
  const [, run] = useAction();
  const field = { type: "password", required: true, autofocus: true, class: "grow", "aria-label": "Token" };
  const { data, error } = useData(() => request("GET", "sign-in"), []);
  const onClick = () => run(() => goToProvider(data.url));
  return [
    data?.url && h("p", null, h("button", { type: "button", class: "primary", onClick }, "Sign in with your account")),
    error && h("p", { class: "bad" }, error),
    h("p", null, "Open the link that toolrack printed when it started, or give that link or its token."),
    h(
      "form",
      { class: "row", onSubmit: submitting(() => run(() => signIn(token))) },
      h("input", { ...field, value: token, onInput: withValue(setToken) }),
      h("button", { class: "primary" }, "Sign in"),
    ),
  ];
}
