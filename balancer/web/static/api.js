// Calls to the daemon. The token stays in its field: it is stored nowhere, and sent only with changes.

import { $, fill } from "./dom.js";

export async function call(method, request = {}, headers = {}) {
  const response = await fetch(`api/v1/${method}`, { method: "POST", headers, body: JSON.stringify(request) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message, { cause: answer.code });
  return answer;
}

export async function change(method, request) {
  const token = $("#token").value.trim();
  try {
    return await call(method, request, token ? { Authorization: `Bearer ${token}` } : {});
  } catch (error) {
    if (["Unauthenticated", "PermissionDenied"].includes(error.cause)) $("#token").focus();
    throw error;
  }
}

// acting makes a handler that runs once at a time, and shows a refusal. The button keeps the keyboard's focus.
export function acting(button, refusal, act) {
  return async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    fill(refusal);
    try {
      await act();
    } catch (error) {
      fill(refusal, error.message);
    }
    button.ariaDisabled = null;
  };
}
