// Posts forms in place, so that an error loses nothing that was typed. `reply.rs` lists the responses.

import { refresh } from "./live.js";
import { finishSignIn, post } from "./session.js";

const NOTICE_MS = 4000;
const NO_ANSWER = "The hub did not answer. Check that it is running, and whether this took effect.";

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export async function submit(form, button) {
  if (form.ariaBusy === "true" || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.ariaBusy = "true";
  form.querySelector("[data-problem]")?.setAttribute("hidden", "");
  const empty = "clears" in form.dataset && document.getElementById(`${form.dataset.into}-empty`);
  if (empty instanceof HTMLTemplateElement) targetOf(form)?.replaceChildren(empty.content.cloneNode(true));
  try {
    await obey(form, await post(form.action, fieldsOf(form, button)));
  } catch {
    complain(form, NO_ANSWER);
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
  const csrfToken = response.headers.get("x-csrf-token");
  const target = targetOf(form);
  if (response.ok && "reset" in form.dataset) form.reset();
  if (!response.ok) {
    complain(form, text);
  } else if (csrfToken) {
    return finishSignIn(csrfToken, destination ?? "/");
  } else if (destination && destination !== location.pathname) {
    return location.assign(destination);
  } else if (target) {
    // The page settles first, so that nothing moves the result out of sight. A failure there must not lose it.
    await refresh().catch(() => {});
    return reveal(target, text);
  } else if (text) {
    toast(text, "notice");
  } else if (destination) {
    scrollTo(0, 0);
  }
  await refresh();
}

/**
 * @param {HTMLElement} target
 * @param {string} html
 */
function reveal(target, html) {
  target.innerHTML = html;
  target.hidden = false;
  showChosenParts();
  const next = target.querySelector("[data-focus]");
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
  target.scrollIntoView({ block: next ? "start" : "nearest" });
}

/**
 * Fills the form's JSON field from its other fields, unless they are as they were the last time.
 * @param {HTMLFormElement} form
 * @param {string} url
 */
export async function draftJson(form, url) {
  const [fields, json] = [fieldsOf(form), form.elements.namedItem("json")];
  fields.delete("json");
  if (!(json instanceof HTMLTextAreaElement) || json.dataset.source === String(fields)) return;
  json.disabled = true;
  try {
    const response = await post(url, fields);
    if (!response.ok) return complain(form, await response.text());
    json.value = await response.text();
    json.dataset.source = String(fields);
  } catch {
    complain(form, NO_ANSWER);
  } finally {
    json.disabled = false;
  }
}

/** @param {HTMLFormElement} form */
function targetOf(form) {
  return document.getElementById(form.dataset.into ?? "");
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
 * @param {HTMLElement | null} [button] The one that was pressed.
 * @returns {URLSearchParams}
 */
function fieldsOf(form, button) {
  return new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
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
