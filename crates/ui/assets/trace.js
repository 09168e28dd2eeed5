// The live trace on a server's page. The hub records messages only while this reads them.

import { post } from "./session.js";

const MAX_ROWS = 500;
const PREVIEW_LENGTH = 200;

export function offerTrace() {
  const section = document.getElementById("trace");
  const [button, status, list] = ["button", "[role=status]", "ol"].map((it) => section?.querySelector(it));
  if (!(section && button && status && list)) return;
  let reading = new AbortController();

  button.addEventListener("click", async () => {
    if (button.ariaPressed === "true") return reading.abort();
    reading = new AbortController();
    button.ariaPressed = "true";
    try {
      const response = await post(section.dataset.source ?? "", new URLSearchParams(), reading.signal);
      if (response.ok && response.body) {
        status.textContent = "Recording. Known secrets are masked.";
        await show(response.body.pipeThrough(new TextDecoderStream()), list);
        status.textContent = "The hub has ended the trace.";
      } else {
        status.textContent = await response.text();
      }
    } catch {
      status.textContent = reading.signal.aborted ? "Stopped." : "The connection to the hub was lost.";
    }
    button.ariaPressed = "false";
  });
}

/**
 * Adds a row for each line of JSON, and keeps the latest.
 * @param {ReadableStream<string>} stream
 * @param {Element} list
 */
async function show(stream, list) {
  const reader = stream.getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    const latest = lines.filter(Boolean).slice(-MAX_ROWS);
    list.append(...latest.map((line) => rowOf(JSON.parse(line))));
    while (list.children.length > MAX_ROWS) list.firstElementChild?.remove();
    list.parentElement?.toggleAttribute("hidden", list.children.length === 0);
  }
}

/** @param {{ kind: string, headline: string, content: string }} record */
function rowOf({ kind, headline, content }) {
  const whole = element("pre");
  const summary = element("summary", `${headline}  `, element("span", content.slice(0, PREVIEW_LENGTH)));
  const details = element("details", summary, whole);
  details.addEventListener("toggle", () => whole.replaceChildren(indented(content)), { once: true });
  const row = element("li", details);
  row.dataset.kind = kind;
  return row;
}

/**
 * @param {string} tag
 * @param {(Node | string)[]} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * Indents JSON, unless that would change it, as it would a very large number.
 * @param {string} text
 */
function indented(text) {
  try {
    const value = JSON.parse(text);
    const withoutSpaces = (/** @type {string} */ json) => json.replaceAll(" ", "");
    return withoutSpaces(JSON.stringify(value)) === withoutSpaces(text) ? JSON.stringify(value, null, 2) : text;
  } catch {
    return text;
  }
}
