// Remote servers on loopback, made with the official SDK, and a certified OpenID provider that guards one of them.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import Provider from "oidc-provider";

const SCOPE = "notes";

export async function listen(server, port = 0) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  server.unref().on("connection", (socket) => socket.unref());
  return `${server instanceof https.Server ? "https" : "http"}://127.0.0.1:${server.address().port}`;
}

function greeter(name) {
  const server = new McpServer({ name: "greeter", version: "1.0.0" });
  server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: `Hello, ${name}` }] }));
  return server;
}

async function startProvider() {
  const server = http.createServer();
  const getResourceServerInfo = (_, audience) => ({ scope: SCOPE, audience, accessTokenFormat: "opaque" });
  const provider = new Provider(await listen(server), {
    scopes: ["openid", "offline_access", SCOPE],
    features: { registration: { enabled: true }, resourceIndicators: { getResourceServerInfo } },
  });
  server.on("request", provider.callback());
  return provider;
}

/** Streamable HTTP over TLS, for tokens that the provider has issued for it. Gives its address. */
export async function startGuardedServer() {
  const provider = await startProvider();
  const server = https.createServer({ key: readFileSync("key.pem"), cert: readFileSync("certificate.pem") });
  const origin = await listen(server);
  const resource = `${origin}/mcp`;
  server.on("request", async (request, response) => {
    if (request.url.startsWith("/.well-known/oauth-protected-resource")) {
      const metadata = { resource, authorization_servers: [provider.issuer], scopes_supported: [SCOPE] };
      return response.setHeader("content-type", "application/json").end(JSON.stringify(metadata));
    }
    const token = await provider.AccessToken.find(request.headers.authorization?.split(" ")[1] ?? "none");
    if (token?.aud !== resource) {
      const challenge = `Bearer resource_metadata="${origin}/.well-known/oauth-protected-resource"`;
      return response.writeHead(401, { "www-authenticate": challenge }).end();
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await greeter(token.accountId).connect(transport);
    await transport.handleRequest(request, response);
  });
  return resource;
}

/** The older HTTP+SSE transport. It greets whoever the header X-Name names. Gives its address. */
export async function startSseServer() {
  const transports = new Map();
  const server = http.createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
    if (request.method === "GET" && pathname === "/sse") {
      const transport = new SSEServerTransport("/messages", response);
      transports.set(transport.sessionId, transport);
      return greeter(request.headers["x-name"]).connect(transport);
    }
    const transport = transports.get(searchParams.get("sessionId"));
    return transport ? transport.handlePostMessage(request, response) : response.writeHead(404).end();
  });
  return `${await listen(server)}/sse`;
}
