// Usage: node run.js, for the rows; node run.js ROW HUB, for what the SDK makes of that row, alone and behind the hub.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import * as sdk from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { rows as handshakes } from "./handshakes.js";
import { rows as lists } from "./lists.js";
import { Server } from "./server.js";
import { rows as signIns } from "./sign_ins.js";
import { rows as transports } from "./transports.js";

// The SDK logs to stdout.
Object.assign(console, { debug: console.error, log: console.error });

const rows = [...transports, ...handshakes, ...lists, ...signIns.map((row) => ({ signIn: true, ...row }))];

const newClient = (mode = "legacy") => new sdk.Client({ name: "sdk", version: "1" }, { versionNegotiation: { mode } });
const urlOf = (server) => server.row.url?.(server) ?? `${server.origin}/mcp`;

/** Lists, and calls the tool before and after the server's token expires or its session is lost. */
async function use(client, server) {
  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map((tool) => tool.name),
    server.row.names ?? ["echo"],
  );
  for (const runs of [1, 2]) {
    const call = () => client.callTool({ name: "echo", arguments: {} });
    if (runs === 2 && server.row.failsOneCall) await assert.rejects(call);
    const result = await call();
    assert.ok(!result.isError && result.content.some(({ text }) => text === "done"), JSON.stringify(result));
    assert.equal(server.runs, runs, "each call runs once");
    server.token = undefined;
    if (server.row.restarts) server.session = undefined;
  }
}

/** Consents, and gives the address that the browser is sent to. */
async function consent(page) {
  const response = await fetch(page, { redirect: "manual" });
  assert.equal(response.status, 302, await response.text());
  return response.headers.get("location");
}

function provider(server) {
  const { clientId, clientSecret, grant } = server.row.entry?.(server).oauth ?? {};
  const { privateKey } = server;
  if (privateKey)
    return new sdk.PrivateKeyJwtProvider({ clientId, privateKey, algorithm: "RS256", expectedIssuer: server.origin });
  if (grant) return new sdk.ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer: server.origin });
  const saved = { clientInformation: clientId && { client_id: clientId, client_secret: clientSecret } };
  const redirectUrl = `http://${server.row.redirectHost ?? "localhost"}:1/callback`;
  const store = {
    saved,
    redirectUrl,
    clientMetadata: { client_name: "sdk", redirect_uris: [redirectUrl] },
    redirectToAuthorization: async (page) => Object.assign(saved, { callback: await consent(page) }),
  };
  for (const name of ["clientInformation", "tokens", "codeVerifier", "discoveryState"]) {
    store[name] = () => saved[name];
    store[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) => void Object.assign(saved, { [name]: value });
  }
  return store;
}

async function directly(server) {
  const { row } = server;
  const authProvider = row.signIn ? provider(server) : undefined;
  const options = { authProvider, requestInit: { headers: row.entry?.(server).headers } };
  const Transport = row.isLegacySse ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
  const transport = () => new Transport(new URL(urlOf(server)), options);
  let client = newClient();
  const first = transport();
  await client.connect(first).catch(async (refusal) => {
    if (!authProvider?.saved?.callback) throw refusal;
    await first.finishAuth(new URL(authProvider.saved.callback).searchParams);
    client = newClient();
    await client.connect(transport());
  });
  await use(client, server);
}

async function login(hub, env) {
  const child = spawn(hub, ["login", "a", "--no-browser"], { env });
  const closed = once(child, "close");
  let said = "";
  for await (const line of createInterface(child.stderr)) {
    said = line;
    const page = line.match(/, open (\S+)/)?.[1];
    if (page) child.stdin.write(`${await consent(page)}\n`);
  }
  assert.equal((await closed)[0], 0, said);
}

async function behindHub(server, hub) {
  const { row } = server;
  const entry = { url: urlOf(server), ...row.entry?.(server) };
  writeFileSync(process.env.MCPYARD_CONFIG, JSON.stringify({ servers: { a: entry } }));
  const env = { ...process.env, ...(await row.env?.(server)) };
  if (row.signIn && !entry.oauth?.grant) await login(hub, env);
  const client = newClient(row.mode);
  await client.connect(new StdioClientTransport({ command: hub, args: ["connect", "--server", "a"], env }));
  await use(client, server);
}

const [name, hub] = process.argv.slice(2);
const row = rows.find((row) => row.name === name);
/** The SDK waits for ever on some of the rows that it fails. */
async function fault(attempt, seconds) {
  const late = setTimeout(seconds * 1000).then(() => assert.fail("it gave no result in time"));
  return Promise.race([attempt(await Server.start(row), hub), late]).then(() => null, String);
}
const outcome = async () => {
  const [sdk, hub] = await Promise.all([fault(directly, row.hangsSdk ? 10 : 120), fault(behindHub, 120)]);
  return { sdk, hub };
};
process.stdout.write(JSON.stringify(row ? await outcome() : rows), () => process.exit());
