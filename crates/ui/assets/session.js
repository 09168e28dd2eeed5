// The CSRF token, which a browser is given once at its sign-in. Without storage, the browser can only read.

const STORAGE_KEY = "csrfToken";

/**
 * @param {string} url
 * @param {URLSearchParams} body
 * @param {AbortSignal | null} [signal]
 */
export function post(url, body, signal = null) {
  return fetch(url, { method: "POST", headers: { "x-csrf-token": storedToken() }, body, signal });
}

/**
 * Keeps the token of a new sign-in, and ends the sign-in that it replaces.
 * @param {string} token
 * @param {string} next Where to go then.
 */
export async function finishSignIn(token, next) {
  const earlier = storedToken();
  try {
    localStorage.setItem(STORAGE_KEY, token);
    if (earlier) await post("/sign-out/earlier", new URLSearchParams({ token: earlier }));
  } catch {
    // The hub says what is missing when a change is tried.
  }
  location.replace(next);
}

function storedToken() {
  try {
    return localStorage.getItem(STORAGE_KEY) ?? "";
  } catch {
    return "";
  }
}
