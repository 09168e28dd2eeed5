// Keeps a page up to date, and a hub on demand alive.

import { morph } from "./morph.js";

const PAUSE_MS = 300;
const RETRY_MS = 2000;
/** A hidden or static page polls this rarely, since a browser allows few connections to one host. */
const HEARTBEAT_MS = 30_000;

let latestRefresh = 0;
let wake = () => {};

/** Fetches the page again, and shows what has changed. */
export async function refresh() {
  const main = document.querySelector("main[data-watch]");
  if (!main) return;
  const number = ++latestRefresh;
  const response = await fetch(location.href);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  // An error page has neither the title nor the place in the navigation of the page that it stood for.
  const hasRecovered = response.ok && document.getElementById("page-error");
  if (response.status === 401 || hasRecovered) location.reload();
  else if (!fresh) throw new Error("the answer is not a page");
  else if (number === latestRefresh) show(main, fresh);
}

/**
 * @param {Element} main
 * @param {Element} fresh
 */
function show(main, fresh) {
  const focused = document.activeElement;
  morph(main, fresh);
  // A row that changes its place loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  forgetRevokedKey();
}

/** Takes a new key's token off the page once that key has left the list. */
function forgetRevokedKey() {
  const card = document.getElementById("new-key");
  const key = card?.querySelector("[data-for-key]")?.getAttribute("data-for-key");
  if (!card || !key || document.querySelector(`[data-key="${CSS.escape(key)}"]`)) return;
  card.replaceChildren();
  card.hidden = true;
}

export async function stayLive() {
  const offline = document.getElementById("offline");
  if (!offline) return;
  document.addEventListener("visibilitychange", () => wake());
  for (;;) {
    const watch = document.hidden ? null : document.querySelector("main")?.dataset.watch;
    try {
      await fetch(watch ?? "/changes?changes=0");
      if (watch) await refresh();
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
    const usual = watch ? PAUSE_MS : HEARTBEAT_MS;
    await pause(offline.hidden ? usual : RETRY_MS);
  }
}

/**
 * Ends early when the page is shown or hidden.
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
function pause(milliseconds) {
  return new Promise((resolve) => {
    wake = resolve;
    setTimeout(resolve, milliseconds);
  });
}
