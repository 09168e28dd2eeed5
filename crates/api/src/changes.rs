//! How a server's tools, prompts and instructions have changed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Changes {
    /// What is withheld from clients, each against the text that was last approved.
    pub pending: Vec<ChangeView>,
    /// It stands for exactly the texts of `pending`. An approval must repeat it.
    pub digest: String,
    /// The latest first.
    pub history: Vec<ChangeView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeView {
    pub at: Timestamp,
    /// `tool NAME`, `prompt NAME` or `instructions`.
    pub subject: String,
    /// `None` for what is new.
    pub previous_sha256: Option<String>,
    /// `None` for what was removed.
    pub sha256: Option<String>,
    /// Lines that start with `+`, `-` or a space. Characters that cannot be seen are escaped.
    pub diff: String,
}

impl ChangeView {
    pub fn verb(&self) -> &'static str {
        match (&self.previous_sha256, &self.sha256) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }
}
