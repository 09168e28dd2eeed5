import assert from "node:assert/strict";
import { join } from "../sdk-clients/joining.mjs";
import { mcpyard } from "./harness.mjs";
import { startSseServer } from "./remote_servers.mjs";
import { call, hubUrl, startTeam, until, withPeople } from "./team.mjs";

const accounts = await startTeam({ greeter: { url: await startSseServer(), headers: { "X-Name": "team" } } });

// On a busy machine, a confirmation can miss this hub's short limit, which refuses calls for a moment.
const isServed = (client) =>
  until("a call is served", async () => (await call(client, "greeter-greet").catch(String)) === "Hello, team");

await withPeople(async (ana, bob) => {
  const staying = await ana.joinWithSdk();
  let signInRequests = 0;
  const leaving = await join(hubUrl, (address) => signInRequests++ || bob.allow(address, "TypeScript SDK"));
  await isServed(staying);
  await isServed(leaving);
  await bob.page.goto("/me");
  await bob.sees("h1", "bob@example.com");
  await bob.page.setViewportSize({ width: 375, height: 700 });
  const linesOfNames = await bob.page.$$eval(".keys .name", (names) => names.map((it) => it.getClientRects().length));
  assert.deepEqual(linesOfNames, [1, 1]);

  // An open page reloads itself when its access ends, which would interrupt the navigation below.
  await bob.page.goto("about:blank");
  accounts.delete("bob");
  // The SDK tries its refresh token first, so it asks for a browser only when both tokens are refused.
  await until("bob's client is sent to sign in", async () => {
    await call(leaving, "greeter-greet").catch(String);
    return signInRequests > 1;
  });
  await assert.rejects(call(leaving, "greeter-greet"), { name: "UnauthorizedError" });
  await bob.page.goto("/me");
  await bob.sees("a", /^Sign in$/);

  await isServed(staying);
  await ana.page.goto("/me");
  await ana.sees("h1", "ana@example.com");
  assert.match(mcpyard("activity", "--user", "bob@example.com"), /confirm bob@example.com.*invalid_grant/);
  await Promise.all([staying.close(), leaving.close()]);
});
