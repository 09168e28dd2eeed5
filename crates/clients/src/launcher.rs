//! The entries that make a client use the hub.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::document::toml;
use crate::translate::command_line;
use crate::{Client, ClientFile, Error, JsonObject};

const MERGED_ENTRY: &str = "mcpyard";

/// How to run `mcpyard connect` from a client, which has neither the user's PATH nor the hub's variables.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// An absolute path.
    pub program: String,
    /// `--config` and `--data-dir`, where they are not the defaults.
    pub locations: Vec<String>,
}

impl Launcher {
    /// An entry that runs `connect` with `flags`, and hands it the client's values of `variables`.
    pub fn entry(&self, client: Client, flags: &[String], variables: &BTreeSet<String>) -> JsonObject {
        let args = [&["connect".to_owned()], flags, &self.locations].concat();
        let forwarded =
            variables.iter().filter_map(|name| Some((name.clone(), client.dialect().forward(name)?.into())));
        let env: JsonObject = forwarded.collect();
        let program = &self.program;
        members(match client {
            Client::ClaudeCode | Client::VsCode | Client::Copilot => {
                json!({ "type": "stdio", "command": program, "args": args, "env": env })
            }
            Client::Codex => json!({ "command": program, "args": args, "env_vars": variables }),
            Client::OpenCode => {
                let command = [std::slice::from_ref(program), &args].concat();
                json!({ "type": "local", "command": command, "environment": env })
            }
            _ => json!({ "command": program, "args": args, "env": env }),
        })
    }

    /// Adds or replaces the client's `mcpyard` entry, which offers many servers. Variables that the user added to
    /// an earlier entry are kept.
    pub fn register(&self, file: &mut ClientFile, mut entry: JsonObject) -> Result<(), Error> {
        let place = file.place_for(MERGED_ENTRY);
        if let Some(earlier) = file.entry(&place) {
            if ConnectCommand::of(earlier, &self.program).is_none() {
                return Err(Error(format!(
                    "{} has an entry named {MERGED_ENTRY} that does not run `mcpyard connect`. Rename or remove it",
                    file.path().display()
                )));
            }
            for key in ["env", "environment", "env_vars", "cwd"] {
                match (entry.get_mut(key), earlier.get(key).cloned()) {
                    (Some(Value::Object(ours)), Some(Value::Object(theirs))) => ours.extend(theirs),
                    (Some(Value::Array(ours)), Some(Value::Array(theirs))) => {
                        ours.retain(|name| !theirs.contains(name));
                        ours.splice(..0, theirs);
                    }
                    (_, theirs) => entry.extend(theirs.map(|value| (key.into(), value))),
                }
            }
        }
        file.set_launch(&place, &entry)?;
        file.save()
    }
}

/// The command line of an entry that runs `mcpyard connect`.
#[derive(Clone, Debug, PartialEq)]
pub struct ConnectCommand {
    pub program: String,
    args: Vec<String>,
}

impl ConnectCommand {
    /// Returns `None` if the entry runs something else. `own_program` counts as mcpyard whatever its file is
    /// called.
    pub fn of(entry: &JsonObject, own_program: &str) -> Option<Self> {
        let mut args = command_line(entry)?;
        let program = args.remove(0);
        let is_mcpyard = |word: &String| word == own_program || Path::new(word).ends_with("mcpyard");
        let connects =
            (is_mcpyard(&program) || args.iter().any(is_mcpyard)) && args.contains(&"connect".into());
        connects.then_some(Self { program, args })
    }

    pub fn has_flag(&self, name: &str) -> bool {
        self.args.iter().any(|word| word == name)
    }

    /// The value of an option such as `--server`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.args.iter().enumerate().find_map(|(index, word)| match word.strip_prefix(name)? {
            "" => self.args.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }
}

impl Client {
    /// The text to paste into the client's file for an entry named `mcpyard`.
    pub fn snippet(self, entry: &JsonObject) -> String {
        let section = self.section(&Value::Null)[0];
        match self {
            Self::Codex => toml::table(&[section.into(), MERGED_ENTRY.into()], entry, "\n"),
            _ => format!("{:#}\n", json!({ section: { MERGED_ENTRY: entry } })),
        }
    }

    /// The snippet for reaching the hub at `url`, such as `http://127.0.0.1:3000/mcp`, with a key's token.
    pub fn http_snippet(self, url: &str, token: Option<&str>) -> String {
        let bearer = token.map(|token| format!("Bearer {token}"));
        let headers = members(json!({ "Authorization": bearer }));
        self.snippet(&members(match self {
            Self::ClaudeCode | Self::VsCode | Self::Copilot => json!({ "type": "http", "url": url, "headers": headers }),
            Self::Codex => json!({ "url": url, "http_headers": headers }),
            Self::Cursor | Self::Zed => json!({ "url": url, "headers": headers }),
            Self::Gemini => json!({ "httpUrl": url, "headers": headers }),
            Self::Windsurf => json!({ "serverUrl": url, "headers": headers }),
            Self::OpenCode => json!({ "type": "remote", "url": url, "headers": headers }),
            // Claude Desktop's file takes only commands. The token stays out of the arguments, which other users
            // can see.
            Self::ClaudeDesktop => {
                let mut args = vec!["-y", "mcp-remote", url];
                args.extend(url.starts_with("http:").then_some("--allow-http"));
                args.extend(token.iter().flat_map(|_| ["--header", "Authorization:${MCPYARD_AUTHORIZATION}"]));
                json!({ "command": "npx", "args": args, "env": members(json!({ "MCPYARD_AUTHORIZATION": bearer })) })
            }
        }))
    }
}

/// The object's members, without those that are null or empty.
fn members(object: Value) -> JsonObject {
    let Value::Object(mut members) = object else { return JsonObject::new() };
    members.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
    members
}
