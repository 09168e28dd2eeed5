//! Finds each client's configuration files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::translate::is_server;
use crate::{Client, ClientFile, Error};

/// Clients' project-level files, relative to the project's root.
const PROJECT_FILES: [(Client, &str); 14] = [
    (Client::ClaudeCode, ".mcp.json"),
    (Client::Codex, ".codex/config.toml"),
    (Client::Cursor, ".cursor/mcp.json"),
    (Client::VsCode, ".vscode/mcp.json"),
    (Client::VsCode, ".vscode/settings.json"),
    (Client::Copilot, ".github/mcp.json"),
    (Client::Gemini, ".gemini/settings.json"),
    (Client::Windsurf, ".devin/mcp_config.json"),
    (Client::Windsurf, ".devin/mcp_config.local.json"),
    (Client::Zed, ".zed/settings.json"),
    (Client::OpenCode, ".opencode/opencode.json"),
    (Client::OpenCode, ".opencode/opencode.jsonc"),
    (Client::OpenCode, "opencode.json"),
    (Client::OpenCode, "opencode.jsonc"),
];

/// The user's home, working directory and variables.
#[derive(Clone)]
pub struct UserEnv {
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl UserEnv {
    /// The client's user-level files that exist.
    pub fn files_of(&self, client: Client) -> Vec<PathBuf> {
        let mut files = self.candidates(client);
        // One file may be a symlink to another.
        let mut seen = BTreeSet::new();
        files.retain(|file| file.is_file() && file.canonicalize().is_ok_and(|real| seen.insert(real)));
        files
    }

    /// The user-level files of every client.
    pub fn open_all(&self) -> impl Iterator<Item = Result<ClientFile, Error>> {
        let open =
            |client| self.files_of(client).into_iter().map(move |path| ClientFile::open(client, &path));
        Client::ALL.into_iter().flat_map(open)
    }

    /// The shared files of the project in the working directory.
    pub fn open_project(&self) -> impl Iterator<Item = Result<ClientFile, Error>> {
        let paths = PROJECT_FILES.into_iter().map(|(client, ending)| (client, self.cwd.join(ending)));
        let present = paths.filter(|(_, path)| path.is_file() && self.owner(path).is_none());
        present.map(|(client, path)| ClientFile::open(client, &path))
    }

    /// The user-level file for a new entry: one that exists, or else one whose folder does.
    pub fn main_file_of(&self, client: Client) -> PathBuf {
        let candidates = self.candidates(client).into_iter();
        let best = candidates.min_by_key(|file| (!file.is_file(), !file.parent().is_some_and(Path::is_dir)));
        best.expect("each client has a place")
    }

    /// Opens a file that the user named. Unless `client` is given, it is inferred from the file's path, or else
    /// from its keys.
    pub fn open_named(&self, path: &Path, client: Option<Client>) -> Result<ClientFile, Error> {
        let path = std::path::absolute(self.cwd.join(path))?;
        if !path.is_file() {
            return Err(Error(format!("{}: no such file. Check the path", path.display())));
        }
        let placed = self.owner(&path).or(self.project_of(&path).map(|(client, _)| client));
        let named = match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
            "claude_desktop_config.json" => Some(Client::ClaudeDesktop),
            "mcp-config.json" => Some(Client::Copilot),
            "mcp_config.json" => Some(Client::Windsurf),
            name => name.ends_with(".toml").then_some(Client::Codex),
        };
        if let Some(client) = client.or(placed).or(named) {
            let file = ClientFile::open(client, &path)?;
            return if file.entries().is_empty() { Err(no_servers_error(&file, true)) } else { Ok(file) };
        }
        for client in [Client::ClaudeCode, Client::OpenCode, Client::VsCode, Client::Zed] {
            let file = ClientFile::open(client, &path)?;
            let is_foreign = |(_, entry): &(_, &crate::JsonObject)| {
                client == Client::OpenCode && entry.get("command").is_some_and(|it| it.is_string())
            };
            if !file.entries().is_empty() && !file.entries().iter().any(is_foreign) {
                return Ok(file);
            }
        }
        Err(no_servers_error(&ClientFile::open(Client::ClaudeCode, &path)?, false))
    }

    /// The client and the project's root, if `path` is a project's shared file.
    pub(crate) fn project_of(&self, path: &Path) -> Option<(Client, PathBuf)> {
        let (client, ending) = PROJECT_FILES.into_iter().find(|(_, ending)| path.ends_with(ending))?;
        let root = path.ancestors().nth(Path::new(ending).iter().count())?;
        self.owner(path).is_none().then(|| (client, root.into()))
    }

    fn owner(&self, path: &Path) -> Option<Client> {
        let real = path.canonicalize().ok()?;
        let is_it = |file: &PathBuf| file.canonicalize().is_ok_and(|file| file == real);
        Client::ALL.into_iter().find(|client| self.candidates(*client).iter().any(is_it))
    }

    fn candidates(&self, client: Client) -> Vec<PathBuf> {
        let config = self.folder("XDG_CONFIG_HOME", ".config");
        let is_mac = cfg!(target_os = "macos");
        let apps = if is_mac { self.home.join("Library/Application Support") } else { config.clone() };
        match client {
            Client::ClaudeCode => vec![self.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")],
            Client::ClaudeDesktop => vec![apps.join("Claude/claude_desktop_config.json")],
            Client::Codex => vec![self.folder("CODEX_HOME", ".codex").join("config.toml")],
            Client::Cursor => vec![self.home.join(".cursor/mcp.json")],
            Client::VsCode => {
                let users = ["Code/User", "Code - Insiders/User"].map(|user| apps.join(user));
                let profiles = users.iter().filter_map(|user| user.join("profiles").read_dir().ok());
                let mut profiles: Vec<_> = profiles.flatten().flatten().map(|it| it.path()).collect();
                profiles.sort();
                users.iter().chain(&profiles).map(|folder| folder.join("mcp.json")).collect()
            }
            Client::Copilot => vec![self.folder("COPILOT_HOME", ".copilot").join("mcp-config.json")],
            Client::Gemini => vec![self.folder("GEMINI_CLI_HOME", "").join(".gemini/settings.json")],
            Client::Windsurf => vec![
                config.join("devin/mcp_config.json"),
                self.home.join(".codeium/windsurf/mcp_config.json"),
            ],
            Client::Zed if is_mac => vec![self.home.join(".config/zed/settings.json")],
            Client::Zed => vec![config.join("zed/settings.json")],
            Client::OpenCode => {
                let usual = ["opencode.json", "opencode.jsonc", "config.json"];
                let custom = self.variables.get("OPENCODE_CONFIG").map(|file| self.cwd.join(file));
                let usual = usual.map(|name| config.join("opencode").join(name));
                usual.into_iter().chain(custom.filter(|file| file.is_file())).collect()
            }
        }
    }

    pub(crate) fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
        let set = self.variables.get(variable).filter(|value| !value.is_empty());
        set.map_or_else(|| self.home.join(in_home), |folder| self.cwd.join(folder))
    }
}

/// The error for a named file that has no entries where they are expected.
fn no_servers_error(file: &ClientFile, is_client_known: bool) -> Error {
    let (path, client) = (file.path().display(), file.client());
    let section = client.section(file.document()).join(".");
    let expected = match is_client_known {
        true => format!("`{section}`, where {client} looks"),
        false => "`mcpServers`, `servers`, `context_servers` or `mcp`".into(),
    };
    let found = match keys_to_servers(file.document(), 3).map(|keys| keys.join(".")) {
        None => return Error(format!("{path}: has no servers under {expected}. Check the path")),
        Some(keys) if keys.is_empty() => "no key".into(),
        Some(keys) => format!("`{keys}`"),
    };
    Error(format!(
        "{path}: has its servers under {found}, not under {expected}. Move them there, or give them to `mcpyard add`"
    ))
}

fn keys_to_servers(value: &Value, depth: usize) -> Option<Vec<&str>> {
    let members = value.as_object().filter(|_| depth > 0)?;
    if is_server(value) || members.values().any(is_server) {
        return Some(Vec::new());
    }
    members
        .iter()
        .find_map(|(key, inner)| Some([vec![key.as_str()], keys_to_servers(inner, depth - 1)?].concat()))
}
