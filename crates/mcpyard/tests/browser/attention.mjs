import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { browse, mcpyard, statusOf } from "./harness.mjs";

await browse(async ({ page, sees, seesNo, press }) => {
  await sees("#alert-flaky", "no database");
  await sees("#alert-tracker", "needs sign-in");
  await press("Check for updates");
  await sees("#alert-notes", "1.1.0 is out");

  // Changes from elsewhere arrive with no reload, and disturb neither typing nor focus.
  await page.keyboard.press("/");
  await page.keyboard.type("not");
  await page.locator("#server-flaky").waitFor({ state: "detached" });
  mcpyard("disable", "notes");
  await sees("#server-notes", "stopped");
  await page.keyboard.type("es");
  assert.equal(await page.getByRole("searchbox").inputValue(), "notes");
  await page.getByRole("switch", { name: "notes on" }).press("Space");

  await press("Update", "#alert-notes");
  await sees("#job", "1.0.0 → 1.1.0");
  await sees("#job p:has(.tag.good)", "whoami");
  await sees("#job p:has(.tag.bad)", "sleep");
  await page.getByText("Another version").click();
  await page.getByLabel("Version", { exact: true }).fill("1.1.1");
  await press("Switch to it");
  await sees("#job", "failed");
  assert.equal(statusOf("notes").error, null);
  await press("Roll back");
  await sees("#job", "1.1.0 → 1.0.0");
  await sees("#package", /rejected.*Undo the rollback/s);
  await page.getByRole("switch").click();
  await sees("#package", "Switch it on");
  await seesNo("#update-notes");
  await page.getByRole("switch").click();
  await sees("#package", "Update anyway");

  await page.goto("/");
  await press("Sign in", "#alert-tracker");
  await page.getByRole("link", { name: "Open the sign-in page" }).click();
  await sees("#job", "is signed in");
  assert.ok(statusOf("tracker").tools > 0);

  await page.goto("/servers/flaky");
  await sees("#error", "no database");
  writeFileSync(`${process.env.HOME}/fixed`, "");
  await press("Restart");
  await sees("#job", "has been restarted");
  mcpyard("call", "flaky-log", '{"stderr": "a line just now"}');
  await sees("#log", "a line just now");

  await page.goto("/");
  assert.equal(await page.locator("#attention").count(), 0);
  mcpyard("stop");
  await sees("#offline", "does not answer");
});
