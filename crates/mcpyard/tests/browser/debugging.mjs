import assert from "node:assert/strict";
import { browse, mcpyard, statusOf } from "./harness.mjs";

await browse(async ({ page, sees, press }) => {
  await page.goto("/servers/a");
  await press("Trace messages");
  await sees("#trace [role=status]", "Recording");
  mcpyard("call", "a-echo", '{"said": "<i class=planted>"}');
  const { pid } = JSON.parse(mcpyard("call", "a-whoami"));
  await sees("#trace li", "<i class=planted>");
  await page.locator("#trace summary", { hasText: "result tools/call whoami" }).click();
  await sees("#trace pre", "[secret]");
  assert.equal(await page.locator(".planted").count(), 0);
  assert.ok(!(await page.content()).includes("s3cret"));
  await press("Trace messages");
  await sees("#trace [role=status]", "Stopped");

  await press(`End process ${pid}`);
  await sees("#toast", "has ended");
  assert.ok(statusOf("a").processes.every((process) => process.pid !== pid));
  await sees("#trace li", "<i class=planted>");
});
