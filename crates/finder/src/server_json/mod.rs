//! Reads a registry's `server.json`, as modelcontextprotocol/registry defines it.

mod format;
mod recipe;
#[cfg(test)]
mod tests;

use yard_config::check_server_name;
use yard_oauth::network::printable;

use crate::listing::{Listing, Origin};
use format::ServerResponse;

/// Words of a server's name that say nothing of it.
const FILLERS: [&str; 3] = ["mcp", "server", "official"];

/// `None` for a server that is deleted, or is not in the format.
pub(crate) fn read(response: serde_json::Value) -> Option<Listing> {
    let ServerResponse { server, meta } = serde_json::from_value(response).ok()?;
    let status = meta["io.modelcontextprotocol.registry/official"]["status"].as_str();
    let (publisher, own_name) = split_name(&server.name).filter(|_| status != Some("deleted"))?;
    Some(Listing {
        id: server.name.clone(),
        name: entry_name(publisher, own_name),
        origin: Origin::Registry,
        description: printable(&server.description),
        publisher: publisher.into(),
        repository: server.repository["url"].as_str().map(printable).filter(|url| !url.is_empty()),
        is_deprecated: status == Some("deprecated"),
        recipe: recipe::first_supported(&server),
    })
}

/// A full name's namespace, and what follows it. `None` if it is no such name.
pub(crate) fn split_name(name: &str) -> Option<(&str, &str)> {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it))
    };
    name.split_once('/').filter(|(namespace, own)| name.len() <= 200 && is_part(namespace) && is_part(own))
}

/// `weather` for `io.github.ann/weather-mcp-server`, and `stripe` for `com.stripe/mcp`.
fn entry_name(publisher: &str, own_name: &str) -> String {
    let words = own_name.split(['.', '_', '-']).map(str::to_ascii_lowercase);
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !FILLERS.contains(&word.as_str())).collect();
    let candidates = [words.join("-"), publisher.rsplit('.').next().unwrap_or_default().to_ascii_lowercase()];
    candidates.into_iter().find(|name| check_server_name(name).is_ok()).unwrap_or("server".into())
}
