//! The protocol of the hub's socket. A client sends a [`Greeting`] on one line, and the hub answers with lines of
//! [`yard_api::Note`]. For a session, MCP messages then follow in both directions, one a line.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use yard_api::Command;
use yard_wire::Json;

/// Raised only for a change that the other side would misread.
pub const PROTOCOL: u32 = 1;
/// Starts a line with the session's state, which the stdio proxy presents to the next hub to resume the session.
pub const RESUME_MARK: u8 = b'#';
/// The only byte that a stopping hub sends on a connection whose greeting it will not read. The client may then
/// greet the next hub, with no risk that a command runs twice.
pub(crate) const DECLINED_MARK: u8 = b'!';

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    pub version: String,
    /// If it is set, a hub that serves another server file refuses the connection.
    pub config: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub purpose: Purpose,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    Session { flags: SessionFlags, resume: Option<Json> },
    Command(Command),
}

#[derive(Clone, clap::Args, Serialize, Deserialize)]
pub struct SessionFlags {
    /// Present this one server, under its own names
    #[arg(long, value_name = "NAME", conflicts_with_all = ["servers", "admin", "search"])]
    pub server: Option<String>,
    /// Present only these servers
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub servers: Option<Vec<String>>,
    /// Add the yard-* tools, which administer the hub
    #[arg(long)]
    pub admin: bool,
    /// Present a few tools that search, describe and call the rest
    #[arg(long)]
    pub search: bool,
}

/// This process's variables, without those that are not UTF-8.
pub fn environment() -> BTreeMap<String, String> {
    let variables = std::env::vars_os();
    variables
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}
