// An ordinary server of the older era with one tool, and its authorization server. Each row bends one thing.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

export const ECHO = { name: "echo", inputSchema: { type: "object", properties: {} } };

export const error = (id, code, message) => ({ jsonrpc: "2.0", id: id ?? null, error: { code, message } });
export const event = (message) => `data: ${JSON.stringify(message)}\n\n`;

/** One request and its response. */
class Exchange {
  constructor(request, body, response) {
    const url = new URL(request.url, "http://host");
    const isJson = request.headers["content-type"]?.startsWith("application/json") && body;
    this.verb = request.method;
    this.path = url.pathname;
    this.headers = request.headers;
    this.message = isJson ? JSON.parse(body) : {};
    this.form = Object.fromEntries(new URLSearchParams(isJson ? "" : body || url.search));
    this.method = this.message.method;
    this.isCall = this.method === "tools/call";
    this.isStream = this.verb === "GET" && this.path === "/mcp";
    this.response = response;
  }

  send(status, body = "", headers = {}) {
    const isRaw = typeof body === "string" || Buffer.isBuffer(body);
    this.response.writeHead(status, { ...(isRaw ? {} : { "content-type": "application/json" }), ...headers });
    return this.response.end(isRaw ? body : JSON.stringify(body));
  }

  /** Begins an event stream. */
  stream(text = ": open\n\n") {
    this.response.writeHead(200, { "content-type": "text/event-stream" }).write(text);
    return this.response;
  }
}

export class Server {
  /** How often the tool has run. */
  runs = 0;
  sessions = 0;
  session;
  token;
  issued = 0;

  /** `row.handle` sees each request first, and returns something if it has answered. */
  static async start(row) {
    const server = Object.assign(new Server(), { row });
    server.http = createServer(async (request, response) => {
      const body = Buffer.concat(await Array.fromAsync(request)).toString();
      const exchange = new Exchange(request, body, response);
      if (!(await row.handle?.(exchange, server))) server.route(exchange);
    });
    await once(server.http.listen(0, "127.0.0.1"), "listening");
    server.origin = `http://127.0.0.1:${server.http.address().port}`;
    /** The same server as another origin. */
    server.alias = server.origin.replace("127.0.0.1", "localhost");
    row.prepare?.(server);
    return server;
  }

  route(x) {
    if (x.path !== "/mcp") return this.row.signIn ? this.authority(x) : x.send(404);
    if (this.row.signIn && x.headers.authorization !== `Bearer ${this.token}`) {
      return x.send(401, "", { "www-authenticate": this.challenge() });
    }
    return this.mcp(x);
  }

  mcp(x) {
    if (x.verb !== "POST") return x.send(405);
    const reply = this.answer(x.message);
    if (x.method === "initialize") x.response.setHeader("mcp-session-id", this.session);
    else if (!this.isInSession(x)) return x.send(400, error(null, -32000, "Bad Request"));
    if (x.isCall && reply.result) this.runs++;
    if (!reply) return x.send(202);
    return this.row.deliver?.(x, reply, this) ?? x.send(200, reply);
  }

  isInSession(x) {
    return this.session !== undefined && x.headers["mcp-session-id"] === this.session;
  }

  answer({ id, method, params }) {
    if (id === undefined || !method) return undefined;
    if (method === "initialize") this.session = `session-${++this.sessions}`;
    const result = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "bent", version: "1" },
        ...this.row.hello,
      },
      "tools/list": this.row.page?.(params?.cursor) ?? { tools: [{ ...ECHO, ...this.row.tool }] },
      "tools/call": { content: [{ type: "text", text: "done" }] },
      ping: {},
    }[method];
    return result ? { jsonrpc: "2.0", id, result } : error(id, -32601, "Method not found");
  }

  challenge(path = "/.well-known/oauth-protected-resource/mcp") {
    return `Bearer resource_metadata="${this.origin}${path}"`;
  }

  resourceMetadata() {
    const usual = { resource: `${this.origin}/mcp`, authorization_servers: [this.origin], scopes_supported: ["read"] };
    return { ...usual, ...this.row.resourceMetadata?.(this) };
  }

  metadata() {
    return {
      issuer: this.origin,
      authorization_endpoint: `${this.origin}/authorize`,
      token_endpoint: `${this.origin}/token`,
      registration_endpoint: `${this.origin}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      ...this.row.metadata?.(this),
    };
  }

  authority(x) {
    if (x.path === "/.well-known/oauth-protected-resource/mcp") return x.send(200, this.resourceMetadata());
    if (x.path === (this.row.metadataPath ?? "/.well-known/oauth-authorization-server")) {
      return x.send(200, this.metadata());
    }
    if (x.path === "/register") return x.send(201, { ...x.message, client_id: "client", ...this.row.registration });
    if (x.path === "/authorize") {
      this.consent = x.form;
      const answer = new URLSearchParams({ code: "the-code", state: x.form.state ?? "", ...this.row.callback?.(this) });
      return x.send(302, "", { location: `${x.form.redirect_uri}?${answer}` });
    }
    if (!x.path.endsWith("/token")) return x.send(404);
    const isGranted = {
      authorization_code: () =>
        createHash("sha256").update(x.form.code_verifier).digest("base64url") === this.consent.code_challenge,
      refresh_token: () => x.form.refresh_token === "the-refresh-token",
      client_credentials: () => x.headers.authorization === `Basic ${btoa("client:the-secret")}`,
    }[x.form.grant_type]();
    return isGranted ? x.send(200, this.tokens(x)) : x.send(400, { error: "invalid_grant" });
  }

  tokens(x) {
    this.token = `access-token-${++this.issued}`;
    const refresh = x.form.grant_type === "client_credentials" ? {} : { refresh_token: "the-refresh-token" };
    return { access_token: this.token, token_type: "Bearer", expires_in: 3600, ...refresh, ...this.row.tokens?.(x) };
  }
}
