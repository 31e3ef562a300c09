// Getting the token from a link or from the person.

import { keepToken, Refusal, request } from "./api.js";
import { submitting, useAction, withValue } from "./ui.js";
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

/** @returns {View} */
export function SignIn() {
  const [token, setToken] = useState("");
  const [, run] = useAction();
  const field = { type: "password", required: true, autofocus: true, class: "grow", "aria-label": "Token" };
  return [
    h("p", null, "Open the link that toolrack printed when it started, or give that link or its token."),
    h(
      "form",
      { class: "row", onSubmit: submitting(() => run(() => signIn(token))) },
      h("input", { ...field, value: token, onInput: withValue(setToken) }),
      h("button", { class: "primary" }, "Sign in"),
    ),
  ];
}
