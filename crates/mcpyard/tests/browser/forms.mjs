import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { browse, mcpyard } from "./harness.mjs";

mcpyard("tools");

await browse(async ({ page, sees, press }) => {
  const json = page.getByLabel("Arguments as JSON");
  const result = async () => JSON.parse(await page.locator("#outcome .block pre").innerText());
  const callWithJson = async (value) => {
    await page.getByRole("radio", { name: "JSON" }).check();
    await json.fill(JSON.stringify(value));
    await press("Call");
  };

  await page.goto("/servers/a/edit");
  await page.getByLabel("Environment").fill(`GREETING="abc def"\nexport A=b # a comment\nLITERAL='\${HOME}'`);
  await page.getByText("More settings").click();
  await page.getByLabel("Idle timeout").fill("soon");
  await press("Save");
  await sees("#by-form [role=alert]", "More settings, Idle timeout: expected");
  await page.getByLabel("Idle timeout").fill("");
  await press("Save");
  await page.getByRole("link", { name: "Try whoami" }).click();
  await press("Call");
  const { env } = await result();
  assert.deepEqual([env.GREETING, env.A, env.LITERAL], ["abc def", "b", `\${HOME}`]);

  await page.goto("/servers/a/tool?name=write");
  await callWithJson({});
  await sees("#outcome .state", "ok");
  const error = { code: -32001, message: "out of credit", data: { balance: -5 } };
  await callWithJson({ stdout: `{"jsonrpc":"2.0","id":$ID,"error":${JSON.stringify(error)}}\n` });
  await sees("#outcome .state", "JSON-RPC error -32001");
  await sees("#outcome", /out of credit.*"balance": -5/s);

  await page.goto("/servers/a/tool?name=bytes");
  await callWithJson({ count: 300_000 });
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download this text")]);
  assert.equal(readFileSync(await download.path(), "utf8"), "x".repeat(300_000));

  await page.goto("/servers/a/tool?name=elicit");
  await callWithJson({ message: "Which branch?" });
  await sees("#outcome form", "Which branch?");
  await page.locator("#outcome").getByLabel("answer").fill("main");
  await press("Accept");
  assert.deepEqual(await result(), { action: "accept", content: { answer: "main" } });
  await press("Call");
  await press("Decline");
  assert.deepEqual(await result(), { action: "decline" });

  await page.goto("/servers/a/tool?name=move");
  await press("Call");
  await sees("[role=alert]", "source is required");
  await page.getByLabel("source").fill("from");
  await page.getByLabel("destination").fill("to");
  await page.getByLabel("note").fill("hello");
  await press("Call");
  await sees("[role=alert]", "options.depth is required");
  await page.getByLabel("depth").fill("2");
  await page.getByLabel("force").check();
  await page.getByLabel("dry").check();
  await page.getByLabel("speed").selectOption({ label: "Fast (9)" });
  await press("Call");
  const options = { depth: 2, note: "hello" };
  const typed = { source: "from", destination: "to", options, flags: ["force", "dry"], speed: 9 };
  assert.deepEqual(await result(), typed);
  await page.getByRole("radio", { name: "JSON" }).check();
  await page.waitForFunction(() => document.querySelector("[name=json]").value);
  assert.deepEqual(JSON.parse(await json.inputValue()), typed);
  await page.getByRole("radio", { name: "Form" }).check();

  const { inputSchema } = JSON.parse(mcpyard("tools", "--json")).find((tool) => tool.ownName === "move").definition;
  const relist = (properties) => {
    const move = { name: "move", inputSchema: { ...inputSchema, properties: Object.fromEntries(properties) } };
    mcpyard("call", "a-change", JSON.stringify({ tools: [move, "change"] }));
    mcpyard("tools");
  };
  const reversed = Object.entries(inputSchema.properties).toReversed();
  relist(reversed);
  await press("Call");
  const afterReordering = await result();
  assert.deepEqual([afterReordering, Object.keys(afterReordering)[0]], [typed, "speed"]);
  relist(reversed.filter(([name]) => name !== "destination"));
  await press("Call");
  await sees("[role=alert]", "parameters have changed");
  await sees("#outcome", "No result yet");
});
