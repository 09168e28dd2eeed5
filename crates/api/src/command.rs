//! What can be asked of a hub over its socket.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use yard_config::Package;
use yard_wire::Json;

use crate::activity::ActivityQuery;
use crate::users::SecretValue;

/// Each variant's comment begins with the type of its answer. Without a `name`, a command is about every server.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "command", content = "with", rename_all = "camelCase")]
pub enum Command {
    /// `Status`.
    Status { name: Option<String> },
    /// `Vec<ToolView>`. It waits for servers that are coming up.
    Tools { name: Option<String> },
    /// `SandboxView`.
    Sandbox { name: String },
    /// `Changes`.
    Changes { name: String },
    /// Nothing. `digest` is that of the `Changes` that were shown.
    Approve { name: String, digest: String },
    /// The tool's result. `tool` is its name on `/mcp`.
    Call { tool: String, arguments: Json },
    /// Nothing. Each step is a line of the log, as JSON.
    Logs { name: Option<String>, lines: usize, follow: bool },
    /// `Activity`.
    Activity(ActivityQuery),
    /// `ServerView`, once the server has listed its tools for the caller. A failure is an error.
    Ready { name: String },
    /// `ServerView`.
    Enable { name: String },
    /// `ServerView`.
    Disable { name: String },
    /// `ServerView`.
    Restart { name: String },
    /// `ServerView`, once that one process is gone.
    RestartProcess { name: String, pid: u32 },
    /// No answer. An empty step says that recording has begun, and each further one is a record as JSON.
    Trace { name: Option<String> },
    /// `ServerView`. Its only step is the URL to open. The caller may send back the redirect URL.
    Login { name: String },
    /// Whether it was signed in.
    Logout { name: String },
    /// `Invitation`.
    Ui,
    /// `Vec<Checked>`.
    Outdated { name: Option<String> },
    /// `Updated`.
    Update { name: String, version: Option<String> },
    /// `UpdatedAll`.
    UpdateAll,
    /// `Updated`.
    Rollback { name: String },
    /// `Vec<Prunable>`. With `delete`, it deletes the unused installs at those paths.
    Prune { delete: Option<Vec<PathBuf>> },
    /// No answer. Its only step comes once the server has no process. None starts until the caller disconnects.
    Hold { name: String },
    /// Nothing. It deletes the install of an entry that has left the file, unless that server has ever worked.
    Discard { name: String, package: Option<Package> },
    /// `Reloaded`.
    Reload,
    /// `Reloaded`. The caller has edited the server file.
    ApplyEdits,
    /// Nothing. `keys.json` has changed, and `action` says how, for the journal.
    ReloadKeys { action: String, user: Option<String> },
    /// The identity provider's issuer. A fault that keeps people from signing in is an error.
    CheckProvider,
    /// `Vec<UserView>`.
    Users,
    /// Nothing.
    BlockUser { user: String, is_blocked: bool },
    /// The folder that has their files now, if they had any.
    RemoveUser { user: String },
    /// The servers that use it. Without a `value`, it is deleted.
    SetSecret { user: String, name: String, value: Option<SecretValue> },
    /// Nothing. With `spare_state`, it is refused while a process holds a session's state.
    Stop { spare_state: bool },
}

impl Command {
    /// The server's name as a person typed it, which in a project may be that of the project's server.
    pub fn typed_name(&mut self) -> Option<&mut String> {
        use Command::*;
        match self {
            Status { name } | Tools { name } | Logs { name, .. } | Outdated { name } | Trace { name } => {
                name.as_mut()
            }
            Activity(query) => query.server.as_mut(),
            Sandbox { name }
            | Changes { name }
            | Approve { name, .. }
            | Enable { name }
            | Disable { name }
            | Restart { name }
            | RestartProcess { name, .. }
            | Login { name }
            | Logout { name }
            | Update { name, .. }
            | Rollback { name } => Some(name),
            _ => None,
        }
    }
}

/// A one-time link to the web UI, at the hub's local address and at its public one.
#[derive(Debug, Serialize, Deserialize)]
pub struct Invitation {
    pub local: String,
    pub public: Option<String>,
}

/// What a hub sends for a command: any number of steps, then its answer.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Note {
    Step(String),
    Answer(Json),
    Failed(Error),
}

/// The cause and the next step, in words for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error(pub String);

impl Error {
    pub fn new(cause: impl fmt::Display) -> Error {
        Error(cause.to_string())
    }
}

impl From<Error> for String {
    fn from(error: Error) -> String {
        error.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
