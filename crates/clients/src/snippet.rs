//! The JSON that a server's README offers for pasting into a client.

use serde_json::Value;
use yard_config::Entry;

use crate::document::json;
use crate::inherited::offer_roots;
use crate::translate::{self, server_name, unwrapped};
use crate::{Error, Members};

const SECTIONS: [&str; 4] = ["mcpServers", "servers", "context_servers", "mcp"];

/// Credentials are still in the entry. [`crate::extract_secrets`] takes them out.
#[derive(Debug)]
pub struct Pasted {
    /// `None` if the snippet was only what stands under a name.
    pub name: Option<String>,
    pub entry: Entry,
}

/// Reads one or more servers in any client's JSON, with or without the outer braces or a Markdown fence.
pub fn parse_snippet(text: &str) -> Result<Vec<Pasted>, Error> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    let text = lines
        .map(|line| if line.trim_start().starts_with("```") { "" } else { line })
        .collect::<Vec<_>>()
        .join("\n");
    let is_fragment = text.trim_start().starts_with('"');
    let document = json::parse(&if is_fragment { format!("{{{text}\n}}") } else { text })?;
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
            r#"found no server. Expected JSON like {"mcpServers": {"NAME": {"command": "npx", "args": […]}}}"#,
        )),
        pasted => Ok(pasted),
    }
}

fn is_server(value: &Value) -> bool {
    ["command", "url", "httpUrl", "serverUrl"]
        .iter()
        .any(|key| value[key].is_string() || value[key].is_array())
        || value["command"]["path"].is_string()
}

fn read(name: Option<&String>, members: &Members) -> Result<Pasted, Error> {
    let name = name.map(|name| server_name(name));
    let refuse =
        |error| Error(format!("{} cannot be added: {error}", name.as_deref().unwrap_or("the server")));
    let entry = translate::read(None, members).map_err(refuse)?;
    let mut entry = unwrapped(&entry).map_or(entry, |(entry, _)| entry);
    offer_roots(&mut entry);
    Ok(Pasted { name, entry })
}
