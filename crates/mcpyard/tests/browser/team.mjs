// A company: its identity provider, its hub's server file, and its people. `HUB` is the hub's origin.

import { writeFileSync } from "node:fs";
import http from "node:http";
import { setTimeout } from "node:timers/promises";
import Provider from "oidc-provider";
import { join } from "../sdk-clients/joining.mjs";
import { configFolder, mcpyard, withVisitors } from "./harness.mjs";
import { listen } from "./remote_servers.mjs";

const origin = process.env.HUB;
export const hubUrl = `${origin}/mcp`;

/** Gives the set of the provider's accounts. Taking a name out of it disables that person. */
export async function startTeam(servers) {
  const accounts = new Set(["ana", "bob"]);
  const server = http.createServer();
  const oidc = { issuer: await listen(server), clientId: "mcpyard", clientSecret: "the-hubs-own-secret" };
  const provider = new Provider(oidc.issuer, {
    clients: [
      {
        client_id: oidc.clientId,
        client_secret: oidc.clientSecret,
        redirect_uris: [`${origin}/sign-in/callback`],
        grant_types: ["authorization_code", "refresh_token"],
      },
    ],
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    // Cookies ignore ports, and a remote server's provider has the same host.
    cookies: { names: { session: "company_session" } },
    rotateRefreshToken: true,
    findAccount: (_, sub) => {
      const claims = () => ({ sub, email: `${sub}@example.com`, email_verified: true, groups: ["eng"] });
      return accounts.has(sub) ? { accountId: sub, claims } : undefined;
    },
  });
  server.on("request", provider.callback());
  const auth = { oidc, roles: { engineers: { groups: ["eng"] } } };
  writeFileSync(`${configFolder}/mcpyard.yaml`, JSON.stringify({ http: { publicUrl: origin }, auth, servers }));
  mcpyard("reload");
  return accounts;
}

/** Runs `steps` with the browsers of Ana and Bob. */
export function withPeople(steps) {
  return withVisitors(origin, async (newVisitor) =>
    steps(asPerson("ana", await newVisitor()), asPerson("bob", await newVisitor())),
  );
}

function asPerson(name, visitor) {
  const { page, sees, press } = visitor;
  let isSignedIn = false;

  const signInAtProvider = async (login) => {
    await page.locator("[name=login]").fill(login);
    await page.locator("[name=password]").fill("any");
    await press("Sign-in");
    await press("Continue");
  };

  /** Goes from the address that a client has opened, to that client's own page. */
  const allow = async (address, clientName) => {
    const back = new URL(address).searchParams.get("redirect_uri");
    await page.goto(address);
    await sees("h1", clientName);
    const returned = page.waitForResponse((response) => response.url().startsWith(back));
    await press("Allow");
    if (!isSignedIn) await signInAtProvider(name);
    isSignedIn = true;
    await returned;
  };

  const joinWithSdk = () => join(hubUrl, (address) => allow(address, "TypeScript SDK"));
  return { ...visitor, name, signInAtProvider, allow, joinWithSdk };
}

export async function call(client, name, args = {}) {
  return (await client.callTool({ name, arguments: args })).content[0].text;
}

/** Gives the first truthy result of `check`. */
export async function until(what, check) {
  for (const deadline = Date.now() + 180_000; Date.now() < deadline; await setTimeout(100)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`timed out waiting until ${what}`);
}
