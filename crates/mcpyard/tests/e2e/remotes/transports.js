// Servers that bend HTTP. `reported` is the thread that a row follows, as a path on GitHub.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from "node:zlib";
import { error, event } from "./server.js";

const JSON_TYPE = { "content-type": "application/json" };

const compressed = (encoding, compress) => ({
  name: `replies compressed with ${encoding}`,
  deliver: (x, reply) => x.send(200, compress(JSON.stringify(reply)), { ...JSON_TYPE, "content-encoding": encoding }),
});

/** After a restart, `refuse` answers each request of the old session. */
const restarted = (name, refuse, more) => ({
  name: `after a restart: ${name}`,
  restarts: true,
  handle: (x, s) => x.method && x.method !== "initialize" && !s.isInSession(x) && refuse(x),
  ...more,
});

/** A call's stream ends at once. `polls` meet each attempt to resume it, and the next brings the answer. */
const polled = (name, polls, more) => ({
  name,
  ...more,
  deliver: (x, reply, s) => {
    if (!x.isCall) return undefined;
    s.owed = { reply, polls: [...polls] };
    return x.stream(`id: ${reply.id}\nretry: 20\ndata:\n\n`).end();
  },
  handle: (x, s) =>
    s.owed &&
    x.headers["last-event-id"] === String(s.owed.reply.id) &&
    (s.owed.polls.shift()?.(x) ?? x.stream(event(s.owed.reply)).end()),
});

const movedToSlash = (status, base) => (x, s) =>
  (x.path === "/mcp" && x.send(status, "", { location: `${base(s)}/mcp/` })) || (x.path === "/mcp/" && s.mcp(x));

/** The transport of 2024-11-05. */
const legacySse = (x, s) => {
  if (x.verb === "GET" && x.path === "/sse") {
    s.stream = x.stream("event: endpoint\ndata: messages\n\n");
    return s.stream;
  }
  if (x.path !== "/messages") return undefined;
  if (!s.session && x.method !== "initialize") return x.send(404, "Could not find session");
  const reply = s.answer(x.message);
  if (x.isCall) s.runs++;
  if (reply) s.stream.write(event(reply));
  return x.send(202);
};

/** A SOCKS5 proxy that takes every connection to the server, whatever host it asks for. */
async function socksProxy(server) {
  const proxy = createServer(async (socket) => {
    socket.on("error", () => {});
    for (const answer of [Buffer.of(5, 0), Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0)]) {
      await once(socket, "data");
      socket.write(answer);
    }
    socket.pipe(connect(server.http.address().port, "127.0.0.1")).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return { ALL_PROXY: `socks5h://127.0.0.1:${proxy.address().port}` };
}

export const rows = [
  { name: "an ordinary server" },
  compressed("gzip", gzipSync),
  compressed("deflate", deflateSync),
  compressed("br", brotliCompressSync),
  compressed("zstd", zstdCompressSync),
  { name: "a response in an array", deliver: (x, reply) => x.send(200, [reply]) },
  { name: "an array in an event", hangsSdk: true, deliver: (x, reply) => x.stream(event([reply])).end() },
  { name: "JSON labelled as text", deliver: (x, reply) => x.send(200, reply, { "content-type": "text/plain" }) },
  {
    name: "JSON after a byte order mark",
    deliver: (x, reply) => x.send(200, `\ufeff${JSON.stringify(reply)}`, JSON_TYPE),
  },
  { name: "a stream that stays open after its answer", deliver: (x, reply) => x.stream(event(reply)) },
  {
    name: "a 202 whose result comes on the GET stream",
    handle: (x, s) => {
      s.listener ??= Promise.withResolvers();
      if (x.isStream) s.listener.resolve(x.stream());
      return x.isStream;
    },
    deliver: (x, reply, s) => {
      if (!x.isCall) return undefined;
      return x.send(202).on("close", async () => (await s.listener.promise).write(event(reply)));
    },
  },
  polled(
    "empty reconnects while polling",
    Array(4).fill((x) => x.stream("").end()),
    { hangsSdk: true },
  ),
  polled("a 502 while polling", [(x) => x.send(502)]),
  {
    name: "a balancer's sticky cookie",
    handle: (x) => {
      if (x.method === "initialize") return void x.response.setHeader("set-cookie", ["node=a; Path=/", "zone=b"]);
      return !["node=a", "zone=b", "own=1"].every((pair) => x.headers.cookie?.includes(pair)) && x.send(404);
    },
    entry: () => ({ headers: { Cookie: "own=1" } }),
  },
  { name: "a server behind a SOCKS proxy", url: () => "http://server.test/mcp", env: socksProxy },
  { name: "a 401 on the GET stream alone", handle: (x) => x.isStream && x.send(401) },
  { name: "a 400 on the GET stream", handle: (x) => x.isStream && x.send(400, "No valid session") },
  {
    name: "a 401 on a list that a gateway does not know",
    hello: { capabilities: { tools: {}, resources: {} } },
    handle: (x) => x.method?.startsWith("resources/") && x.send(401),
  },
  {
    name: "a 404 for a method that it lacks",
    hello: { capabilities: { tools: {}, resources: {} } },
    handle: (x) => x.method?.startsWith("resources/") && x.send(404),
  },
  {
    name: "a 204 for a notification",
    reported: "modelcontextprotocol/typescript-sdk/issues/1303",
    handle: (x) => x.method?.startsWith("notifications/") && x.send(204),
  },
  {
    name: "an empty 200 for a notification",
    reported: "openai/codex/issues/5044",
    handle: (x) => x.method?.startsWith("notifications/") && x.send(200),
  },
  {
    name: "an open stream for a notification",
    hangsSdk: true,
    handle: (x) => x.method?.startsWith("notifications/") && x.stream(),
  },
  {
    name: "a session id that changes with each call",
    deliver: (x, reply, s) => {
      if (x.isCall) s.session += "+";
      return x.send(200, reply, { "mcp-session-id": s.session });
    },
  },
  { name: "a 307 that adds a slash", handle: movedToSlash(307, (s) => s.origin) },
  { name: "a 301 that adds a slash, with an inner port", handle: movedToSlash(301, () => "http://127.0.0.1:1") },
  restarted("400, not initialized", (x) => x.send(400, error(null, -32000, "Bad Request: Server not initialized")), {
    reported: "anthropics/claude-code/issues/17412",
  }),
  restarted("400, no valid session", (x) => x.send(400, "Bad Request: No valid session ID provided"), {
    reported: "anthropics/claude-code/issues/27425",
  }),
  restarted("404, with an empty id", (x) => x.send(404, error("", -32001, "Session not found")), {
    reported: "anthropics/claude-code/issues/9608",
  }),
  restarted("401, session not found", (x) => x.send(401, "Unauthorized: Session not found")),
  // A server that says 200 may have run the call, so it is not sent again.
  restarted("200, with an error", (x) => x.send(200, error(x.message.id, -32600, "Invalid session ID")), {
    failsOneCall: true,
  }),
  {
    name: "the legacy transport, with no Streamable HTTP",
    reported: "openai/codex/issues/11791",
    isLegacySse: true,
    url: (s) => `${s.origin}/sse`,
    handle: legacySse,
  },
  {
    name: "the legacy transport behind a 302",
    isLegacySse: true,
    url: (s) => `${s.origin}/old`,
    handle: (x, s) => (x.path === "/old" ? x.send(302, "", { location: "/sse" }) : legacySse(x, s)),
  },
  {
    name: "the legacy transport, with a session that ends before its stream",
    isLegacySse: true,
    restarts: true,
    url: (s) => `${s.origin}/sse`,
    handle: legacySse,
  },
  {
    name: "the legacy transport, with a 400 for a session that has ended",
    isLegacySse: true,
    restarts: true,
    url: (s) => `${s.origin}/sse`,
    handle: (x, s) =>
      x.path === "/messages" && !s.session && x.method !== "initialize"
        ? x.send(400, "No transport found for sessionId")
        : legacySse(x, s),
  },
];
