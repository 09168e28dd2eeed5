//! The settings of an entry that the form offers.

use Shape::{Choice, Dotenv, Flag, Lines, Pairs, Text};

pub struct Setting {
    /// Its keys in the entry, joined by dots.
    pub path: &'static str,
    pub label: &'static str,
    pub shape: Shape,
    /// The kinds of server that have it.
    pub kinds: &'static str,
    pub example: &'static str,
    pub hint: &'static str,
}

pub enum Shape {
    Text,
    Lines,
    /// A name and a value on each line, with this between them.
    Pairs(&'static str),
    /// Variables, written as in `.env`.
    Dotenv,
    /// Each value with its label. The first is empty, for the default.
    Choice(&'static [(&'static str, &'static str)]),
    /// A checkbox. If it is ticked the setting has this value, and otherwise the setting is left out.
    Flag(bool),
}

const PACKAGE: &str = "npm pypi";
const LOCAL: &str = "npm pypi command";
const ANY: &str = "npm pypi command url";

const fn setting(path: &'static str, label: &'static str, shape: Shape, kinds: &'static str) -> Setting {
    Setting { path, label, shape, kinds, example: "", hint: "" }
}

impl Setting {
    const fn like(self, example: &'static str) -> Setting {
        Setting { example, ..self }
    }

    const fn hint(self, hint: &'static str) -> Setting {
        Setting { hint, ..self }
    }
}

const SHARES: Shape = Choice(&[
    ("", "Default for this server"),
    ("auto", "One for each client"),
    ("all", "One for everybody"),
    ("session", "One for each session"),
]);
const APPROVALS: Shape = Choice(&[("", "Are passed on"), ("changes", "Wait for my approval")]);
const TRANSPORTS: Shape = Choice(&[("", "Find out"), ("streamable-http", "Streamable HTTP"), ("sse", "SSE")]);
const GRANTS: Shape = Choice(&[("", "A user, in the browser"), ("client_credentials", "Client credentials")]);
const SECRETS_HINT: &str = "One a line. `${VAR}` expands, and a secret typed here is moved to `.env`.";

pub const BASIC: &[Setting] = &[
    setting("package.npm", "npm package", Text, "npm").like("@modelcontextprotocol/server-memory"),
    setting("package.pypi", "PyPI package", Text, "pypi").like("mcp-server-time"),
    setting("package.version", "Pinned version", Text, PACKAGE).like("none: the hub updates it"),
    setting("command", "Program", Text, "command")
        .like("/usr/local/bin/my-server")
        .hint("A path or a name. No shell reads it, so its arguments go below."),
    setting("url", "Address", Text, "url").like("https://example.com/mcp"),
    setting("args", "Arguments", Lines, LOCAL).hint("One a line. `${workspace}` is the session's folder."),
    setting("env", "Environment", Dotenv, LOCAL).like("API_TOKEN=${MY_TOKEN}").hint(SECRETS_HINT),
    setting("headers", "Headers", Pairs(": "), "url")
        .like("Authorization: Bearer ${MY_TOKEN}")
        .hint(SECRETS_HINT),
];

pub const ADVANCED: &[Setting] = &[
    setting("title", "Title", Text, ANY),
    setting("share", "Processes", SHARES, ANY),
    setting("approve", "Changed tools", APPROVALS, ANY),
    setting("projects", "Only in these projects", Lines, ANY).like("~/code/shop"),
    setting("passEnv", "Pass these variables", Lines, LOCAL).like("AWS_*"),
    setting("watch", "Restart when these files change", Lines, LOCAL).like("src/**/*.ts"),
    setting("tools.allow", "Expose only these tools", Lines, ANY).like("read_*"),
    setting("tools.deny", "Hide these tools", Lines, ANY).like("delete_*"),
    setting("tools.readOnly", "These tools only read", Lines, ANY).like("get_*"),
    setting("idleTimeout", "Idle timeout", Text, ANY).like("5m, or 2h after a write"),
    setting("startTimeout", "Start timeout", Text, ANY).like("60s"),
    setting("callTimeout", "Call timeout", Text, ANY).like("5m"),
    setting("concurrency", "Calls at once", Text, ANY).like("no limit"),
    setting("cwd", "Working directory", Text, LOCAL),
    setting("package.bin", "Program in the package", Text, PACKAGE),
    setting("transport", "Transport", TRANSPORTS, "url"),
    setting("oauth.clientId", "OAuth client ID", Text, "url"),
    setting("oauth.clientSecret", "OAuth client secret", Text, "url"),
    setting("oauth.scopes", "OAuth scopes", Lines, "url"),
    setting("oauth.grant", "Who signs in", GRANTS, "url"),
    setting("oauth.privateKey", "OAuth private key", Text, "url").like("${MY_KEY}"),
    setting("oauth.issuer", "OAuth issuer to expect", Text, "url"),
    setting("oauth.resource", "OAuth resource", Text, "url").like("the address, or false for none"),
    setting("oauth.params", "More OAuth parameters", Pairs("="), "url").like("access_type=offline"),
    setting("stateless", "It keeps no state, so clients may share it", Flag(true), ANY),
    setting("lazy", "Keep one process running", Flag(false), ANY),
    setting("roots", "Pass the client's roots to it", Flag(true), ANY),
    setting("package.allowScripts", "Let install scripts run", Flag(true), PACKAGE),
    setting("enabled", "Switched off in the file", Flag(false), ANY),
];
