import assert from "node:assert/strict";
import { browse, editServers, mcpyard } from "./harness.mjs";

await browse(async ({ page, sees, seesNo, press }) => {
  await page.setViewportSize({ width: 360, height: 600 });
  await page.getByRole("link", { name: "Keys" }).click();
  await page.getByLabel("Name").fill("laptop");
  await page.getByLabel("Some servers").check();
  await press("Create key");
  await sees("#create [role=alert]", "No server is ticked");
  await page.getByLabel("a", { exact: true }).check();
  editServers((servers) => Object.assign(servers, { added: servers.b }));
  await sees("#create .tick", "added");
  await page.getByLabel("Never these tools").fill("*-crash");
  await press("Create key");
  await sees("#key-laptop", "never");

  await sees("#new-key button:focus", "Copy");
  const box = await page.locator("#token").boundingBox();
  assert.ok(box.y >= 0 && box.y + box.height <= 600, `the token is at ${box.y}`);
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

  await press("Revoke laptop");
  await sees("#keys", "no keys yet");
  await seesNo("#new-key");
  assert.ok(!(await page.content()).includes(token));
  assert.equal((await ask("tools/list", {})).status, 401);

  await page.setViewportSize({ width: 1000, height: 600 });
  await page.getByLabel("Name").fill("n".repeat(64));
  await press("Create key");
  const secondToken = await page.locator("#token").innerText();
  const [card, revoke] = await Promise.all(["#keys", "#keys button"].map((it) => page.locator(it).boundingBox()));
  assert.ok(revoke.x + revoke.width <= card.x + card.width);
  await page.reload();
  assert.ok(!(await page.content()).includes(secondToken));

  // A link from another site brings no SameSite=Strict cookie along.
  const cookie = async () => (await page.context().cookies()).map(({ name, value }) => `${name}=${value}`).join();
  const statusWith = async (cookie) => (await fetch(new URL("/", url), { headers: { cookie } })).status;
  const first = await cookie();
  await page.goto(`data:text/html,<a href="${mcpyard("ui", "--no-browser")}">link</a>`);
  await page.getByRole("link").click();
  await page.waitForURL("/");
  const second = await cookie();
  assert.deepEqual([await statusWith(first), await statusWith(second)], [401, 200]);

  await page.addInitScript(() => {
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("Access is denied", "SecurityError");
      },
    });
  });
  await page.goto(mcpyard("ui", "--no-browser"));
  await page.waitForURL("/");
  const third = await cookie();
  await press("Sign out");
  await sees("h1", "Sign in to mcpyard");
  assert.deepEqual([await statusWith(second), await statusWith(third)], [401, 401]);
});
