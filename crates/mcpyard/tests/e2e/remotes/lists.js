// Servers whose lists bend the schema. The members of a row are explained in transports.js.
import { ECHO, error } from "./server.js";

const withSchema = (name, inputSchema, more) => ({ name: `an inputSchema ${name}`, tool: { inputSchema }, ...more });
const OTHER = { ...ECHO, name: "other" };

export const rows = [
  withSchema("that is empty", {}),
  withSchema("that is missing", undefined),
  withSchema("with an array for its properties", { type: "object", properties: [] }),
  withSchema("with true for a property", { type: "object", properties: { anything: true } }),
  withSchema(
    "with null for required",
    { type: "object", required: null },
    { reported: "anthropics/claude-code/issues/44364" },
  ),
  withSchema(
    "with anyOf and no type",
    { anyOf: [{ type: "object" }] },
    { reported: "anthropics/claude-code/issues/88049" },
  ),
  { name: "null members of a tool", tool: { annotations: null, outputSchema: null, title: null, icons: null } },
  { name: "icons with a null member and one size", tool: { icons: [{ src: "data:,", mimeType: null, sizes: "any" }] } },
  { name: "null and quoted hints", tool: { annotations: { readOnlyHint: "false", destructiveHint: null } } },
  {
    name: "an outputSchema with no type",
    reported: "anthropics/claude-code/issues/10031",
    page: () => ({ tools: [ECHO, { ...OTHER, outputSchema: { anyOf: [{ type: "object" }] } }] }),
    names: ["echo", "other"],
  },
  { name: "a null cursor", page: () => ({ tools: [ECHO], nextCursor: null }) },
  {
    name: "an empty cursor that leads to a page",
    page: (cursor) => (cursor === "" ? { tools: [OTHER] } : { tools: [ECHO], nextCursor: "" }),
    names: ["echo", "other"],
  },
  {
    name: "an empty cursor that leads to the first page again",
    page: (cursor) => (cursor ? { tools: [OTHER], nextCursor: "" } : { tools: [ECHO], nextCursor: "2" }),
    names: ["echo", "other"],
  },
  {
    name: "an empty cursor that is refused",
    page: () => ({ tools: [ECHO], nextCursor: "" }),
    handle: (x) => x.message.params?.cursor === "" && x.send(200, error(x.message.id, -32602, "Invalid cursor")),
  },
  { name: "the same page and cursor for ever", page: () => ({ tools: [ECHO], nextCursor: "again" }) },
];
