// A server that keeps notes beside its code, in the way that its first argument names.
// Given a folder too, it prints the notes that are there and exits.
const fs = require("node:fs");
const path = require("node:path");
const [kind, folder = __dirname] = process.argv.slice(2);
const beside = (name) => path.join(folder, name);
const lines = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8").split("\n").slice(0, -1) : []);

const stores = {
  // The database is never closed, so its rows are in the journal alone.
  wal() {
    const db = new (require("node:sqlite").DatabaseSync)(beside("notes.db"), { timeout: 5000 });
    db.exec("pragma journal_mode = wal; create table if not exists notes (text)");
    return {
      add: (text) => db.prepare("insert into notes values (?)").run(text),
      read: () => Array.from(db.prepare("select text from notes").iterate(), (row) => row.text),
    };
  },
  exit() {
    const saved = lines(beside("notes.txt"));
    const notes = [...saved];
    const save = () => fs.writeFileSync(beside("notes.txt"), notes.map((text) => `${text}\n`).join(""));
    return { add: (text) => notes.push(text), read: () => notes, close: () => notes.length > saved.length && save() };
  },
  link() {
    if (!fs.lstatSync(beside("current"), { throwIfNoEntry: false })) {
      fs.mkdirSync(beside("store"), { recursive: true });
      fs.symlinkSync(beside("store"), beside("current"));
    }
    const file = beside("current/notes.txt");
    return { add: (text) => fs.appendFileSync(file, `${text}\n`), read: () => lines(file) };
  },
};
const store = stores[kind]();

function answer({ method, params }) {
  if (method === "initialize") {
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: kind, version: "1" } };
  }
  if (method === "tools/list") return { tools: [{ name: "note", inputSchema: { type: "object" } }] };
  if (method !== "tools/call") return undefined;
  if (params.arguments.text) store.add(params.arguments.text);
  return { content: [{ type: "text", text: JSON.stringify(store.read()) }] };
}

// It takes a moment to save, and gives SQLite no chance to tidy up.
function leave() {
  setTimeout(() => {
    store.close?.();
    process.kill(process.pid, "SIGKILL");
  }, 100);
}

if (folder === __dirname) {
  const input = require("node:readline").createInterface({ input: process.stdin });
  input.on("close", leave);
  process.on("SIGTERM", leave);
  input.on("line", (line) => {
    const request = JSON.parse(line);
    if (request.id === undefined) return;
    const result = answer(request);
    const outcome = result ? { result } : { error: { code: -32601, message: "no such method" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...outcome }));
  });
} else {
  console.log(JSON.stringify(store.read()));
}
