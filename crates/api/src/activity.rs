//! Calls and actions, and the questions that can be asked about them.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    /// The server's result had `isError`.
    ToolError,
    Failed,
    Cancelled,
}

impl Outcome {
    /// In the order of their numbers in the database.
    pub const ALL: [Outcome; 4] = [Outcome::Ok, Outcome::ToolError, Outcome::Failed, Outcome::Cancelled];

    /// The outcome that `Display` writes as `name`.
    pub fn named(name: &str) -> Option<Outcome> {
        Outcome::ALL.into_iter().find(|outcome| outcome.to_string() == name)
    }

    pub fn is_error(self) -> bool {
        matches!(self, Outcome::ToolError | Outcome::Failed)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    Call,
    Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// A later event has a higher one.
    #[serde(default)]
    pub id: i64,
    /// When it ended.
    pub at: Timestamp,
    pub kind: EventKind,
    /// The user who called or acted, or whose access was changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// Who called or acted.
    pub client: String,
    pub server: Option<String>,
    /// The server's own name for the tool, or the action.
    pub name: String,
    /// The tool's name as the client sent it.
    pub called_as: Option<String>,
    pub outcome: Outcome,
    /// How long a call took.
    pub micros: Option<u64>,
    /// Why it failed.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActivityQuery {
    pub user: Option<String>,
    pub server: Option<String>,
    pub client: Option<String>,
    pub outcome: Option<Outcome>,
    /// A substring of a name or a cause, ignoring case.
    pub text: Option<String>,
    /// Only events whose id is lower.
    pub before: Option<i64>,
    pub limit: usize,
}

impl Default for ActivityQuery {
    fn default() -> Self {
        ActivityQuery {
            user: None,
            server: None,
            client: None,
            outcome: None,
            text: None,
            before: None,
            limit: 200,
        }
    }
}

/// The answer to an [`ActivityQuery`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    /// Newest first.
    pub events: Vec<Event>,
    /// Whether older events match too.
    pub has_more: bool,
    /// The time of the oldest event in the record, whether or not it matches.
    pub since: Option<Timestamp>,
    /// Why the latest events are missing.
    pub warning: Option<String>,
}
