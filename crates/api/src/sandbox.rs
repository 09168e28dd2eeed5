//! What confines a server, and what that has refused.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SandboxView {
    /// What applies, and why, in a sentence or two.
    pub summary: String,
    /// `None` where there is at most the guard.
    pub rules: Option<RulesView>,
    /// The latest first.
    pub refusals: Vec<RefusalView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RulesView {
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Hosts, or `any`.
    pub network: Vec<String>,
}

impl RulesView {
    /// Each key of the block, with its value in words.
    pub fn rows(&self) -> [(&'static str, String); 3] {
        let with = |given: &[String], more: &str| [given, &[more.into()]].concat().join(", ");
        [
            ("read", with(&self.read, "the system's programs, its runtime")),
            ("write", with(&self.write, "its install and work folder, a private temporary folder")),
            ("network", if self.network.is_empty() { "none".into() } else { self.network.join(", ") }),
        ]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RefusalView {
    pub at: Timestamp,
    pub what: String,
    /// The line of a `sandbox` block that would allow it.
    pub allowed_by: String,
}
