import assert from "node:assert/strict";
import { browse } from "./harness.mjs";

await browse(async ({ page, sees, press }) => {
  await page.getByRole("link", { name: "Keys" }).click();
  await page.getByLabel("Name").fill("laptop");
  await page.getByLabel("Some servers").check();
  await press("Create key");
  await sees("#create [role=alert]", "No server is ticked");
  await page.getByLabel("a", { exact: true }).check();
  await page.getByLabel("Never these tools").fill("*-crash");
  await press("Create key");
  await sees("#key-laptop", "never");

  const token = await page.locator("#token").innerText();
  assert.equal(await page.locator("#new-key [type=radio]").count(), 10);
  await page.getByRole("radio", { name: "Cursor" }).check();
  const snippet = await page.locator("#new-key [data-when]:visible pre").innerText();
  const { url, headers } = JSON.parse(snippet).mcpServers.mcpyard;
  assert.equal(headers.Authorization, `Bearer ${token}`);

  Object.assign(headers, { "content-type": "application/json", accept: "application/json, text/event-stream" });
  const ask = (method, params) =>
    fetch(url, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) });
  const greeting = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  headers["mcp-session-id"] = (await ask("initialize", greeting)).headers.get("mcp-session-id");
  assert.deepEqual((await (await ask("tools/list", {})).text()).match(/\b[ab]-\w+/g), ["a-echo"]);
  await sees("#key-laptop", "ago");
  assert.ok(await page.locator("#token").isVisible());
  await page.reload();
  assert.ok(!(await page.content()).includes(token));

  await press("Revoke laptop");
  await sees("#keys", "no keys yet");
  assert.equal((await ask("tools/list", {})).status, 401);

  await press("Sign out");
  await sees("h1", "Sign in to mcpyard");
});
