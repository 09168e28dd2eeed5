// Signs Chromium in to the hub of this HOME. Arguments: the paths of mcpyard and of Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [binary, executablePath] = process.argv.slice(2);

export const mcpyard = (...words) => execFileSync(binary, words, { encoding: "utf8" }).trim();
export const statusOf = (name) => JSON.parse(mcpyard("status", name, "--json")).servers[0];

export const configFolder = `${process.env.HOME}/.config/mcpyard`;

/** For a server file in JSON. */
export function editServers(change) {
  const file = JSON.parse(readFileSync(`${configFolder}/mcpyard.yaml`, "utf8"));
  change(file.servers);
  writeFileSync(`${configFolder}/mcpyard.yaml`, JSON.stringify(file));
  mcpyard("reload");
}

/** Runs `steps` on a page that has signed in as the machine's owner. */
export function browse(steps) {
  const link = mcpyard("ui", "--no-browser");
  return withVisitors(new URL(link).origin, async (newVisitor) => {
    const owner = await newVisitor();
    await owner.page.goto(link);
    await owner.page.waitForURL("/");
    await steps(owner);
  });
}

/** Lets `steps` open pages that share no cookies. A script error or a breach of a page's policy fails it. */
export async function withVisitors(baseURL, steps) {
  const { HOME, PATH } = process.env;
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"];
  const browser = await chromium.launch({ executablePath, args, env: { HOME, PATH } });
  const [pages, faults] = [[], []];
  const newVisitor = async () => {
    const page = await (await browser.newContext({ baseURL })).newPage();
    pages.push(page);
    page.setDefaultTimeout(180_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
    page.on("dialog", (dialog) => dialog.accept());
    const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
    const seesNo = (selector) => page.locator(selector).waitFor({ state: "hidden" });
    const press = (name, within = "body") => page.locator(within).getByRole("button", { name, exact: true }).click();
    return { page, sees, seesNo, press };
  };
  try {
    await steps(newVisitor);
    assert.deepEqual(faults, []);
  } catch (error) {
    for (const page of pages) console.error(page.url(), faults, await page.locator("body").innerText());
    throw error;
  } finally {
    await browser.close();
  }
}
