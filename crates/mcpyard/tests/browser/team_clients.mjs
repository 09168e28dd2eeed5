// Client programs that are given only the hub's URL. Each is let in by `person`, and gives the answer of `tool`.

import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { publishClient, startModel } from "./stand_ins.mjs";
import { call, hubUrl, until } from "./team.mjs";

const { python, mcpRemote, claude } = JSON.parse(process.env.INSTALLED);
// `claude mcp login` refuses to run without a terminal.
const inTerminal = [python, "-c", "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"];

/** An empty home, whose default browser hands the address to `person`. */
function newComputer(person) {
  const home = mkdtempSync(resolve("computer-"));
  const [browser, opened] = [`${home}/browser`, `${home}/opened`];
  writeFileSync(browser, `#!/bin/sh\nprintf %s "$1" >'${opened}.new' && mv '${opened}.new' '${opened}'\n`, {
    mode: 0o755,
  });
  const env = { HOME: home, TMPDIR: home, PATH: process.env.PATH, BROWSER: browser };
  const run = async ([program, ...words], more) => {
    const running = promisify(execFile)(program, words, { cwd: home, env: { ...env, ...more }, timeout: 180_000 });
    running.child.stdin.end();
    return (await running).stdout.trim();
  };
  const allowDuring = async (joining, clientName) => {
    const address = until(`${clientName} opens a browser`, () => existsSync(opened) && readFileSync(opened, "utf8"));
    const [result] = await Promise.all([joining, address.then((it) => person.allow(it, clientName))]);
    return result;
  };
  return { env, run, allowDuring };
}

export function callWithPython(person, tool) {
  const { run, allowDuring } = newComputer(person);
  return allowDuring(run([python, resolve("sdk-clients/joining.py"), hubUrl, tool]), "Python SDK");
}

export async function callWithMcpRemote(person, tool) {
  const { env, allowDuring } = newComputer(person);
  const client = new Client({ name: "stdio-only", version: "1" });
  try {
    const transport = new StdioClientTransport({ command: mcpRemote, args: [hubUrl], env });
    await allowDuring(client.connect(transport, { timeout: 180_000 }), "MCP CLI Proxy");
    return await call(client, tool);
  } finally {
    await client.close();
  }
}

export async function callWithClaudeCode(person, tool) {
  const { run, allowDuring } = newComputer(person);
  const name = `mcp__team__${tool}`;
  const env = {
    ANTHROPIC_BASE_URL: await startModel(name),
    ANTHROPIC_API_KEY: "none",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_MCP_STARTUP_WAIT_MS: "60000",
    // Claude Code's own metadata document is at claude.ai, which the hub cannot reach from here.
    MCP_OAUTH_CLIENT_METADATA_URL: await publishClient("Claude Code"),
  };
  await run([...claude, "mcp", "add", "--transport", "http", "team", hubUrl], env);
  await allowDuring(run([...inTerminal, ...claude, "mcp", "login", "team"], env), "Claude Code");
  return run([...claude, "--model", "any", "-p", "hello", "--allowedTools", name], env);
}
