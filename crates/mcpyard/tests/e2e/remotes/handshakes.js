// Servers that refuse a part of the handshake. The members of a row are explained in transports.js.
import { error } from "./server.js";

/** A server that refuses an `initialize` for which `dislikes` is true. */
const picky = (name, dislikes, refuse, more) => ({
  name,
  handle: (x) => x.method === "initialize" && dislikes(x.message.params) && refuse(x),
  ...more,
});
const withError = (code, text) => (x) => x.send(200, error(x.message.id, code, text));
const hasMembers = (object) => Object.keys(object ?? {}).length > 0;

const probed = (name, refuse, more) => ({
  name: `the probe gets ${name}`,
  // The SDK does not probe by default. This makes sure that the hub does.
  mode: "auto",
  handle: (x) => x.method === "server/discover" && refuse(x),
  ...more,
});

export const rows = [
  probed("a 401", (x) => x.send(401, { error: "not allowed" })),
  probed("a 403", (x) => x.send(403, "<html>Blocked</html>")),
  probed("a 500", (x) => x.send(500), { reported: "openai/codex/issues/29376" }),
  probed("a reset", (x) => x.response.destroy()),
  picky(
    "it takes only 2025-06-18",
    ({ protocolVersion }) => protocolVersion !== "2025-06-18",
    withError(-32602, "Unsupported"),
  ),
  picky(
    "it takes only 2024-11-05, and says so with a 400",
    ({ protocolVersion }) => protocolVersion !== "2024-11-05",
    (x) => x.send(400, "Bad Request: Unsupported protocol version"),
    { hello: { protocolVersion: "2024-11-05" } },
  ),
  picky(
    "it refuses members of elicitation",
    ({ capabilities }) => hasMembers(capabilities.elicitation),
    withError(-32603, 'Unrecognized field "form"'),
    { reported: "anthropics/claude-code/issues/35389" },
  ),
  picky(
    "it cannot decode a capability that it does not know",
    ({ capabilities }) => capabilities.experimental || capabilities.extensions,
    withError(-32603, "Internal error"),
    { reported: "openai/codex/issues/45269" },
  ),
  picky("it refuses every capability", ({ capabilities }) => hasMembers(capabilities), withError(-32600, "No")),
  { name: "it names the draft before the first revision", hello: { protocolVersion: "2024-10-07" } },
  {
    name: "it makes up a revision, and wants that in the header",
    hello: { protocolVersion: "2025-05-01" },
    handle: (x) => x.isCall && x.headers["mcp-protocol-version"] !== "2025-05-01" && x.send(400),
  },
  { name: "it declares no tools", hello: { capabilities: {} } },
  { name: "it has null for its instructions", hello: { instructions: null } },
  {
    name: "it refuses a request with no params",
    handle: (x) => x.method === "tools/list" && !x.message.params && withError(-32602, "params is required")(x),
  },
];
