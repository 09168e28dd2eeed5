//! The status of the hub and its servers, without secrets.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use yard_config::{Registry, Share};

use crate::words::Quantity;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub hub: HubView,
    pub servers: Vec<ServerView>,
    pub sessions: Vec<SessionView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HubView {
    pub pid: u32,
    pub version: String,
    pub started_at: Timestamp,
    pub is_on_demand: bool,
    pub config: PathBuf,
    /// Why the current server file was not applied.
    pub config_error: Option<String>,
    /// `None` while it has no TCP port.
    pub url: Option<String>,
    pub memory_bytes: Option<u64>,
    /// `limits.memory`, which the servers' processes count against.
    pub memory_limit_bytes: Option<u64>,
    /// What this machine cannot enforce, and why.
    pub sandbox_warning: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replica: Option<ReplicaView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaView {
    /// The addresses of the other replicas.
    pub others: Vec<String>,
    pub reaches_database: bool,
}

impl std::fmt::Display for ReplicaView {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.others[..] {
            _ if !self.reaches_database => out.write_str("this replica does not reach the database"),
            [] => out.write_str("this is the only replica on its database"),
            others => write!(out, "this is one replica, beside {}", others.join(" and ")),
        }
    }
}

/// How memory is measured, for the heading of a figure. PSS counts a page that processes share once among them.
pub const MEMORY_MEASURE: &str = if cfg!(target_os = "linux") { "PSS" } else { "RSS" };

impl Status {
    /// The bytes that the processes of `servers` take.
    pub fn server_memory(&self) -> u64 {
        let processes = self.servers.iter().flat_map(|server| &server.processes);
        processes.filter_map(|process| process.memory_bytes).sum()
    }

    /// What to tell a person while the servers are above `limits.memory`.
    pub fn memory_warning(&self) -> Option<String> {
        let limit = self.hub.memory_limit_bytes.filter(|limit| self.server_memory() > *limit)?;
        Some(format!(
            "Memory is short: servers take {}, and `limits.memory` is {}. Idle processes are stopped, but not one that \
             holds a client's state. End some sessions, or raise the limit.",
            self.server_memory().as_size(),
            limit.as_size()
        ))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Installing,
    Starting,
    Ready,
    Idle,
    Degraded,
    Failed,
    Stopped,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerView {
    pub name: String,
    pub title: Option<String>,
    /// The folder of the `.mcpyard.yaml` that has its entry.
    pub project: Option<PathBuf>,
    pub state: State,
    /// The last failure, with the end of the server's stderr.
    pub error: Option<String>,
    /// The clients whose launch fails, while it works for others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing_for: Vec<String>,
    pub needs_login: bool,
    /// `None` unless it is a remote server to which a user can sign in.
    pub is_signed_in: Option<bool>,
    /// Whether `allowScripts` may mend the last failure.
    #[serde(default)]
    pub needs_scripts: bool,
    pub retry_at: Option<Timestamp>,
    /// How many tools it exposes.
    pub tools: usize,
    /// The package, the program or the URL's origin, with variables as written.
    pub source: String,
    pub share: Share,
    #[serde(default)]
    pub is_stateless: bool,
    /// The hub has users, and no two of them share a process of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_per_user: bool,
    /// What a person should know: its profile's settings, withheld tools, variables that a session lacks.
    pub notes: Vec<String>,
    /// The notes about tools that are hidden from clients because their definitions are invalid.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld: Vec<String>,
    /// How many of its tools, prompts and instructions are withheld until they are approved.
    #[serde(default)]
    pub unapproved: usize,
    pub processes: Vec<ProcessView>,
    pub package: Option<PackageView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProcessView {
    /// `None` for a connection to a remote server, and for a process that is queued to start.
    pub pid: Option<u32>,
    /// A client's label, a user's name, or `shared`.
    pub owner: String,
    /// What the owner's program calls itself.
    pub client: Option<String>,
    /// The owner's.
    pub workspace: Option<PathBuf>,
    /// Of its whole process tree. On Linux it is the proportional set size (PSS).
    pub memory_bytes: Option<u64>,
    /// Why it is still running.
    pub reason: String,
    pub open_calls: usize,
    pub started_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PackageView {
    pub registry: Registry,
    pub name: String,
    pub installed: Option<String>,
    pub previous: Option<String>,
    pub latest: Option<String>,
    /// Which newer release is not offered, and why.
    pub passed_over: Option<String>,
    /// The version in the server file.
    pub pinned: Option<String>,
    /// Whether `latest` is newer than `installed`.
    pub is_outdated: bool,
    /// Whether `latest` has failed, or was rolled back. Only a person applies it again.
    #[serde(default)]
    pub is_latest_rejected: bool,
    /// Whether `previous` is newer than `installed`, as after a rollback.
    #[serde(default)]
    pub is_previous_newer: bool,
    /// The version to which the last update or rollback failed.
    pub failed: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionView {
    pub label: String,
    /// What its program calls itself.
    pub client: Option<String>,
    pub workspace: Option<PathBuf>,
    pub since: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HealthView {
    pub name: String,
    pub state: State,
    pub healthy: bool,
    /// How long its slowest process took to answer.
    pub ping_micros: Option<u64>,
    pub error: Option<String>,
}

/// The servers that a reload touched.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reloaded {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}
