import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { browse, configFolder, editServers, mcpyard, statusOf } from "./harness.mjs";

function setDotenv(text) {
  writeFileSync(`${configFolder}/.env`, text);
  mcpyard("reload");
}

await browse(async ({ page, sees, seesNo, press }) => {
  await sees("#alert-crashing summary", "TypeError: no database");
  await page.goto("/servers/a");
  await sees("#processes li", new RegExp(`testkit.*${process.cwd()}.*(PSS|RSS)`, "s"));
  await sees("#log li span", /^listening$/);

  setDotenv("OTHER=1\n");
  await sees("#error", "A_TOKEN is not set");
  assert.deepEqual([statusOf("a").state, statusOf("a").tools], ["failed", 0]);
  await press("Restart");
  await sees("#job .notice.bad", "A_TOKEN is not set");
  setDotenv("A_TOKEN=a-secret\n");
  await seesNo("#job");
  await seesNo("#error");

  // A page recovers from an error, and a server's calls outlive its absence.
  let entry;
  editServers((servers) => {
    entry = servers.a;
    delete servers.a;
  });
  await sees("h1", "Not found");
  editServers((servers) => Object.assign(servers, { a: entry }));
  await sees(".chart.calls strong", "1");

  await page.goto("/activity");
  await sees("#reach", /back to \d{4}.*30 days/s);
  const newest = await page.locator("tbody tr:has(a)").first().getAttribute("id");
  while (!(await page.locator("tbody a:focus").count())) await page.keyboard.press("Tab");
  const rows = await page.locator("tbody tr").count();
  mcpyard("call", "a-whoami");
  for (const _ of [1, 2]) await page.waitForResponse("/activity");
  assert.equal(await page.locator("tbody tr").count(), rows);
  assert.equal(await page.locator("tr:has(:focus)").getAttribute("id"), newest);
  await page.keyboard.press("/");
  await sees("tbody tr", "whoami");

  await page.setViewportSize({ width: 360, height: 700 });
  const hiddenWidth = await page.locator("tbody td:first-child").first().evaluate((cell) => {
    cell.textContent = "2027-01-01 23:59:59";
    return cell.scrollWidth - cell.clientWidth;
  });
  assert.equal(hiddenWidth, 0);
});
