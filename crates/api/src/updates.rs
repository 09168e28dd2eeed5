//! The results of version checks, updates, rollbacks and pruning.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::PackageView;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub name: String,
    pub package: PackageView,
    /// Why the registry could not be asked. `package.latest` is then from an earlier check.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Updated {
    pub name: String,
    pub from: Option<String>,
    /// The same as `from` where there was nothing to do.
    pub to: String,
    /// Which newer release was not taken, and why.
    pub passed_over: Option<String>,
    pub tools: ToolChanges,
    /// The labels of the clients whose state was reset.
    pub reset: Vec<String>,
    /// Folders with backups of the server's data files that were replaced.
    pub kept: Vec<PathBuf>,
}

impl Updated {
    pub fn is_unchanged(&self) -> bool {
        self.from.as_ref() == Some(&self.to)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UpdatedAll {
    pub updated: Vec<Updated>,
    pub failed: Vec<Failed>,
    /// Why each of the other outdated servers was left alone.
    pub skipped: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failed {
    pub name: String,
    pub error: String,
}

/// An install that no entry runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prunable {
    pub path: PathBuf,
    pub bytes: u64,
    /// Whether `path` also has the server's data, which pruning leaves there.
    pub keeps_data: bool,
}
