// Connects the page's events to their handlers.

import { draftJson, filter, showChosenParts, submit, toast } from "./forms.js";
import { stayLive } from "./live.js";
import { finishSignIn } from "./session.js";
import { offerTrace } from "./trace.js";

/** How long the browser has to start a download. */
const DOWNLOAD_MS = 60_000;

const { csrfToken, next } = document.querySelector("main")?.dataset ?? {};
if (csrfToken) finishSignIn(csrfToken, next ?? "/");

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form instanceof HTMLFormElement && form.method === "post") submit(form, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element ? target.closest("form") : null;
  if (form?.hasAttribute("data-filter")) filter(form);
  if (form && target instanceof HTMLElement && target.dataset.draft) draftJson(form, target.dataset.draft);
  showChosenParts();
});

document.addEventListener("click", ({ target }) => {
  const source = target instanceof HTMLElement && document.getElementById(target.dataset.copy ?? "");
  if (source) copy(source);
  if (target instanceof HTMLElement && target.dataset.download) download(target);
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

/** @param {HTMLElement} button It saves the text of the template after it. */
function download(button) {
  const source = button.nextElementSibling;
  if (!(source instanceof HTMLTemplateElement)) return;
  const href = URL.createObjectURL(new Blob([source.content.textContent ?? ""]));
  Object.assign(document.createElement("a"), { href, download: button.dataset.download }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}

showChosenParts();
offerTrace();
stayLive();
