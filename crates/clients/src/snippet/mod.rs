//! Parses the snippets that servers' READMEs offer for pasting into a client or a shell.

mod command;

use serde_json::Value;
use yard_config::Entry;

use crate::document::{json, toml};
use crate::inherited::offer_roots;
use crate::translate::{self, is_server, server_name, unwrap_command};
use crate::{Error, JsonObject};

pub use command::is_add_command;

const SECTIONS: [&str; 5] = ["mcpServers", "mcp_servers", "servers", "context_servers", "mcp"];

/// A server from a snippet. Its entry still holds any credentials, which [`crate::extract_secrets`] moves out.
#[derive(Debug)]
pub struct PastedServer {
    /// `None` if the snippet was an entry without a name.
    pub name: Option<String>,
    pub entry: Entry,
}

/// Reads one or more servers in any client's JSON with or without the outer braces, in Codex's TOML, or in
/// `claude mcp add` commands. A Markdown fence may surround them.
pub fn parse_snippet(text: &str) -> Result<Vec<PastedServer>, Error> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let text = lines
        .map(|line| if line.trim_start().starts_with("```") { "" } else { line })
        .collect::<Vec<_>>()
        .join("\n");
    let document = parse_any(&text)?;
    let mut inner = &document;
    while let Some(section) =
        SECTIONS.iter().map(|key| &inner[key]).find(|it| it.is_object() && !is_server(it))
    {
        inner = section;
    }
    let servers: Vec<(Option<&String>, &Value)> = match inner.as_object() {
        Some(members) if !is_server(inner) => {
            members.iter().map(|(name, entry)| (Some(name), entry)).collect()
        }
        _ => vec![(None, inner)],
    };
    let servers = servers.into_iter().filter(|(_, entry)| is_server(entry));
    let pasted = servers.filter_map(|(name, entry)| Some(read(name, entry.as_object()?)));
    match pasted.collect::<Result<Vec<_>, _>>()? {
        none if none.is_empty() => Err(Error::new(
            r#"found no server. Expected JSON like {"mcpServers": {"NAME": {"command": "npx", "args": […]}}}, Codex's TOML, or a `claude mcp add` command"#,
        )),
        pasted => Ok(pasted),
    }
}

fn parse_any(text: &str) -> Result<Value, Error> {
    // Web pages indent with no-break spaces.
    let spaced = text.replace('\u{a0}', " ");
    let is_toml = |line: &str| line.trim_start().trim_start_matches('[').starts_with("mcp_servers");
    if text.lines().any(is_add_command) {
        command::parse(&spaced)
    } else if text.lines().any(is_toml) {
        toml::parse(&spaced)
    } else if text.trim_start().starts_with('"') {
        json::parse(&format!("{{{text}\n}}"))
    } else {
        json::parse(text)
    }
}

fn read(name: Option<&String>, members: &JsonObject) -> Result<PastedServer, Error> {
    let name = name.map(|name| server_name(name));
    let refuse =
        |error| Error(format!("{} cannot be added: {error}", name.as_deref().unwrap_or("the server")));
    let entry = translate::read(None, members).map_err(refuse)?;
    let entry = crate::one_password::unwrap_run(&entry).unwrap_or(entry);
    let mut entry = unwrap_command(&entry).map_or(entry, |(entry, _)| entry);
    offer_roots(&mut entry);
    entry.enabled = !translate::is_disabled(members);
    Ok(PastedServer { name, entry })
}
