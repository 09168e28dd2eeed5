// Loopback stand-ins for what a team's servers and clients would reach on the internet.

import { existsSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import { listen } from "./remote_servers.mjs";

const sendJson = (response, value) => response.setHeader("content-type", "application/json").end(JSON.stringify(value));

/** One npm registry from several folders of `npm_mirror`, which may have different versions of a package. */
export function startRegistry(address, mirrors) {
  const server = http.createServer((request, response) => {
    const isArchive = request.url.endsWith(".tgz");
    const paths = mirrors.map((mirror) => mirror + decodeURIComponent(request.url) + (isArchive ? "" : "/index"));
    const files = paths.filter(existsSync).map((path) => readFileSync(path));
    if (files.length === 0) return response.writeHead(404).end();
    if (isArchive) return response.end(files[0]);
    const pages = files.map((file) => JSON.parse(file));
    sendJson(response, { ...pages[0], versions: Object.assign(...pages.map((page) => page.versions)) });
  });
  return listen(server, new URL(`http://${address}`).port);
}

/** A GitLab API that finds no project. `requests` has the search term and the credentials of each request. */
export async function startGitLab() {
  const requests = [];
  const server = http.createServer((request, response) => {
    requests.push([new URL(request.url, "http://127.0.0.1").searchParams.get("search"), request.headers.authorization]);
    sendJson(response, []);
  });
  return { url: await listen(server), requests };
}

/** Serves a client ID metadata document over TLS, and gives its address. */
export async function publishClient(name) {
  const server = https.createServer({ key: readFileSync("key.pem"), cert: readFileSync("certificate.pem") });
  const url = `${await listen(server)}/client.json`;
  const redirects = ["http://localhost/callback", "http://127.0.0.1/callback"];
  const document = { client_id: url, client_name: name, redirect_uris: redirects };
  server.on("request", (_, response) => sendJson(response, document));
  return url;
}

/** A Messages API whose model calls `tool`, and then says what it got. Gives its address. */
export function startModel(tool) {
  const server = http.createServer(async (request, response) => {
    if (!/^\/v1\/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
    const { messages } = await json(request);
    const result = messages.flatMap((message) => message.content).find((block) => block.type === "tool_result");
    const block = result ? { type: "text", text: "" } : { type: "tool_use", id: "toolu_1", name: tool, input: {} };
    const delta = result
      ? { type: "text_delta", text: result.content[0].text ?? result.content }
      : { type: "input_json_delta", partial_json: "{}" };
    const usage = { input_tokens: 1, output_tokens: 1 };
    const events = [
      { type: "message_start", message: { id: `msg_${messages.length}`, role: "assistant", content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: result ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ];
    response.setHeader("content-type", "text/event-stream");
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  return listen(server);
}
