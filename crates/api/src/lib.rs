//! The commands and views of the administration API. The CLI, the `yard-*` tools and the web UI all show
//! these, and none of them holds a secret.

mod activity;
mod changes;
mod command;
mod sandbox;
mod status;
mod tools;
mod updates;
mod users;
pub mod words;

pub use activity::{Activity, ActivityQuery, Event, EventKind, Outcome};
pub use changes::{ChangeView, Changes};
pub use command::{Command, Error, Invitation, Note};
pub use sandbox::{RefusalView, RulesView, SandboxView};
pub use status::{
    HealthView, HubView, MEMORY_MEASURE, PackageView, ProcessView, Reloaded, ReplicaView, ServerView,
    SessionView, State, Status,
};
pub use tools::{ToolView, approximate_tokens};
pub use updates::{Checked, Failed, Prunable, ToolChanges, Updated, UpdatedAll};
pub use users::{ClientView, SecretValue, UserView};
