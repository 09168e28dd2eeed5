// Posts forms in place, so that an error loses nothing that was typed. `reply.rs` lists the responses.

import { refresh } from "./live.js";

export const CSRF_TOKEN_KEY = "csrfToken";
const NOTICE_MS = 4000;

/** @param {HTMLFormElement} form */
export async function submit(form) {
  if (form.ariaBusy === "true" || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  form.querySelector("[data-problem]")?.setAttribute("hidden", "");
  try {
    const headers = { "x-csrf-token": localStorage.getItem(CSRF_TOKEN_KEY) ?? "" };
    await obey(form, await fetch(form.action, { method: "POST", headers, body: fieldsOf(form) }));
  } catch {
    complain(form, "The hub did not answer. Check that it is running, and whether this took effect.");
  } finally {
    form.ariaBusy = null;
  }
}

/**
 * @param {HTMLFormElement} form
 * @param {Response} response
 */
async function obey(form, response) {
  const text = await response.text();
  const destination = response.headers.get("location");
  const target = document.getElementById(form.dataset.into ?? "");
  if (!response.ok) {
    complain(form, text);
  } else if (destination && destination !== location.pathname) {
    return location.assign(destination);
  } else if (target) {
    if ("reset" in form.dataset) form.reset();
    target.innerHTML = text;
    target.hidden = false;
    target.scrollIntoView({ block: "nearest" });
    showChosenParts();
  } else if (text) {
    toast(text, "notice");
  } else if (destination) {
    scrollTo(0, 0);
  }
  await refresh();
}

/**
 * Puts a filter into the page's address, and shows what it finds.
 * @param {HTMLFormElement} form
 */
export async function filter(form) {
  const query = new URLSearchParams([...fieldsOf(form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size > 0 ? `?${query}` : location.pathname);
  await refresh();
}

/** Shows each part with `data-when` only while that field has one of the values in `data-is`. */
export function showChosenParts() {
  for (const part of document.querySelectorAll("[data-when]")) {
    const chosen = part.closest("form")?.querySelector(`[name="${part.getAttribute("data-when")}"]:checked`);
    const values = part.getAttribute("data-is")?.split(" ") ?? [];
    part.toggleAttribute("hidden", !values.includes(chosen?.getAttribute("value") ?? ""));
  }
}

/**
 * @param {HTMLFormElement} form
 * @returns {URLSearchParams}
 */
function fieldsOf(form) {
  return new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

/**
 * @param {HTMLFormElement} form
 * @param {string} text
 */
function complain(form, text) {
  const place = form.querySelector("[data-problem]");
  if (!place) return toast(text, "notice bad");
  write(place, text);
  place.removeAttribute("hidden");
}

/**
 * An error stays until it is clicked away, or another message comes.
 * @param {string} text
 * @param {"notice" | "notice bad"} className
 */
export function toast(text, className) {
  const message = Object.assign(document.createElement("p"), { className });
  write(message, text);
  message.addEventListener("click", () => message.remove());
  document.getElementById("toast")?.replaceChildren(message);
  if (className === "notice") setTimeout(() => message.remove(), NOTICE_MS);
}

/**
 * Renders plain text, with what is between backticks as code.
 * @param {Element} place
 * @param {string} text
 */
function write(place, text) {
  /** @param {string} textContent */
  const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
  place.replaceChildren(...text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? code(part) : part)));
}
