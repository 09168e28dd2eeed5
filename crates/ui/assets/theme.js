// Runs before the page is drawn, so that a chosen theme never flashes the other.

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // The browser blocks it, so a chosen theme lasts for one page.
  }
}

withStorage((storage) => {
  document.documentElement.dataset.theme = storage.getItem("theme") ?? "";
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || !target.closest("[data-theme-switch]")) return;
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = wanted === system ? "" : wanted;
  withStorage((storage) => storage.setItem("theme", dataset.theme ?? ""));
});
