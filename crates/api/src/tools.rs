//! A tool as an administrator sees it.

use serde::{Deserialize, Serialize};
use yard_wire::Json;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolView {
    pub server: String,
    /// Its name on `/mcp`.
    pub name: String,
    /// The server's own name for it.
    pub own_name: String,
    pub description: Option<String>,
    pub is_read_only: bool,
    /// Why clients do not see it: the entry's filter, or a fault in its definition.
    pub withheld: Option<String>,
    pub tokens: usize,
    /// As the server lists it.
    pub definition: Json,
}

/// How many tokens a definition takes in a model's context, at about four bytes a token.
pub fn approximate_tokens(definition: &Json) -> usize {
    definition.bytes().len().div_ceil(4)
}
