import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { browse } from "./harness.mjs";

const markup = readFileSync("markup", "utf8");

await browse(async ({ page, sees, press }) => {
  const check = async () => {
    assert.equal(await page.locator(".planted").count(), 0, page.url());
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    assert.ok(overflow <= 0, `${page.url()} is ${overflow}px too wide`);
  };
  await page.setViewportSize({ width: 360, height: 700 });
  await sees("#alert-b", markup);
  for (const path of ["/", "/servers/a", "/servers/b", "/servers/a/edit", "/keys", `/activity?find=${markup}`]) {
    await page.goto(path);
    await page.waitForFunction(() => document.documentElement.outerHTML.includes("planted"));
    await check();
  }

  await page.goto("/servers/a");
  await page.getByRole("link", { name: `Try ${markup}` }).click();
  await page.getByRole("combobox").selectOption({ label: markup });
  await press("Call");
  await sees("#outcome", "planted");
  await check();

  await page.goto("/servers/a/tool?name=raw");
  const content = [
    { type: "text", text: markup },
    { type: "image", mimeType: `image/${markup}`, data: markup },
    { type: "resource", resource: { uri: markup, text: markup } },
    { type: "resource_link", uri: markup, name: markup },
  ];
  await page.getByRole("radio", { name: "JSON" }).check();
  await page.getByLabel("Arguments as JSON").fill(JSON.stringify({ result: JSON.stringify({ content }) }));
  await press("Call");
  await sees("#outcome", markup);
  await check();
  for (const path of ["/activity", "/add"]) {
    await page.goto(path);
    await check();
  }

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press("Switch between light and dark");
  await page.reload();
  const chosen = await background();
  assert.notEqual(chosen, light);
  await press("Switch between light and dark");
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await background(), chosen);
});
