// Connects the page's events to their handlers.

import { CSRF_TOKEN_KEY, filter, showChosenParts, submit, toast } from "./forms.js";
import { stayLive } from "./live.js";
import { offerTrace } from "./trace.js";

const csrfToken = document.querySelector("main")?.dataset.csrfToken;
if (csrfToken) {
  localStorage.setItem(CSRF_TOKEN_KEY, csrfToken);
  location.replace("/");
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement && event.target.method === "post") submit(event.target);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (form?.hasAttribute("data-filter")) filter(form);
  showChosenParts();
});

document.addEventListener("click", ({ target }) => {
  const source = target instanceof HTMLElement && document.getElementById(target.dataset.copy ?? "");
  if (source) copy(source);
});

document.addEventListener("keydown", (event) => {
  const field = event.target instanceof Element ? event.target.closest("input, textarea, select") : null;
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && !field && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    field?.closest("form")?.requestSubmit();
  } else if (event.key === "Escape") {
    document.getElementById("toast")?.replaceChildren();
  }
});

/** @param {Element} source */
async function copy(source) {
  getSelection()?.selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    toast("Copied.", "notice");
  } catch {
    toast("This browser does not let the page copy. The text is selected for you.", "notice");
  }
}

showChosenParts();
offerTrace();
stayLive();
