import assert from "node:assert/strict";
import { join } from "../sdk-clients/joining.mjs";
import { startGuardedServer } from "./remote_servers.mjs";
import { publishClient, startGitLab, startRegistry } from "./stand_ins.mjs";
import { call, hubUrl, startTeam, withPeople } from "./team.mjs";
import { callWithClaudeCode, callWithMcpRemote, callWithPython } from "./team_clients.mjs";

const { mirrorAddress, mirrors } = JSON.parse(process.env.INSTALLED);
await startRegistry(mirrorAddress, mirrors);
const gitlab = await startGitLab();
await startTeam({
  gitlab: {
    package: { npm: "@modelcontextprotocol/server-gitlab" },
    env: { GITLAB_API_URL: gitlab.url, GITLAB_PERSONAL_ACCESS_TOKEN: `\${user.GITLAB_TOKEN}` },
  },
  tracker: { url: await startGuardedServer(), oauth: { perUser: true } },
  memory: { package: { npm: "@modelcontextprotocol/server-memory" } },
});

/** Follows the link that a server without credentials gives. */
async function followLink({ client, page }, server) {
  const { tools } = await client.listTools();
  const offered = tools.map((tool) => tool.name).filter((name) => name.startsWith(`${server}-`));
  assert.deepEqual(offered, [`${server}-connect_account`]);
  const answer = await call(client, offered[0]);
  assert.match(answer, /http:\/\//);
  await page.goto(answer.match(/http:\/\/\S*\w/)[0]);
}

await withPeople(async (ana, bob) => {
  for (const person of [ana, bob]) {
    const { name, page, press, sees } = person;
    person.client = await person.joinWithSdk();

    await followLink(person, "gitlab");
    await page.getByLabel("Value").fill(`token-of-${name}`);
    await press("Save");
    await sees("#complete", "all that it needs");
    assert.doesNotMatch(await page.content(), /token-of-/);

    await followLink(person, "tracker");
    await press("Sign in to tracker");
    await person.signInAtProvider(`${name}-at-tracker`);
    await sees("#sign-in .tag", /^signed in/);

    const entities = [{ name: `note of ${name}`, entityType: "note", observations: [] }];
    await call(person.client, "memory-create_entities", { entities });
  }

  // These clients have stayed connected since before they had credentials.
  const useEachServer = async ({ name, client }) => {
    assert.match(await call(client, "gitlab-search_repositories", { search: name }), /"count": 0/);
    assert.equal(await call(client, "tracker-greet"), `Hello, ${name}-at-tracker`);
    const { entities } = JSON.parse(await call(client, "memory-read_graph"));
    assert.deepEqual(
      entities.map((entity) => entity.name),
      [`note of ${name}`],
    );
    await client.close();
  };
  await Promise.all([ana, bob].map(useEachServer));
  assert.deepEqual(gitlab.requests.toSorted(), [
    ["ana", "Bearer token-of-ana"],
    ["bob", "Bearer token-of-bob"],
  ]);

  assert.equal(await callWithPython(ana, "tracker-greet"), "Hello, ana-at-tracker");
  assert.equal(await callWithMcpRemote(bob, "tracker-greet"), "Hello, bob-at-tracker");
  assert.equal(await callWithClaudeCode(ana, "tracker-greet"), "Hello, ana-at-tracker");

  // Only the document has this name, so the consent page shows that the hub has read it.
  const documentUrl = await publishClient("Published client");
  const published = await join(hubUrl, (address) => bob.allow(address, "Published client"), documentUrl);
  assert.equal(await call(published, "tracker-greet"), "Hello, bob-at-tracker");
  await published.close();

  const clientsOf = async ({ page }) => {
    await page.goto("/me");
    return (await page.locator("#clients .name").allInnerTexts()).toSorted();
  };
  assert.deepEqual(await clientsOf(ana), ["Claude Code", "Python SDK", "TypeScript SDK"]);
  assert.deepEqual(await clientsOf(bob), ["MCP CLI Proxy", "Published client", "TypeScript SDK"]);
});
