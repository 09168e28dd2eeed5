//! The release that npm or uv chose, and why it was not the newest.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub version: String,
    pub passed_over: Option<PassedOver>,
}

/// The release that the registry presents as its latest, where another was chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassedOver {
    pub version: String,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    Deprecated,
    NeedsOtherNode,
    NeedsOtherPython,
    NeedsBuild,
    BrokenDependencies,
    NpmAgeLimit,
    UvSettings,
}

impl Choice {
    pub(crate) fn newest(version: String) -> Self {
        Self { version, passed_over: None }
    }

    pub(crate) fn instead_of(version: String, newest: String, reason: Reason) -> Self {
        Self { version, passed_over: Some(PassedOver { version: newest, reason }) }
    }
}

impl fmt::Display for PassedOver {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self.reason {
            Reason::Deprecated => "it is deprecated",
            Reason::NeedsOtherNode => "it needs another version of Node.js or npm",
            Reason::NeedsOtherPython => "it is for another Python or platform",
            Reason::NeedsBuild => {
                "it or a dependency has to be built from source, which needs `allowScripts: true` under `package`"
            }
            Reason::BrokenDependencies => "its dependencies cannot be resolved",
            Reason::NpmAgeLimit => "it is newer than npm's `min-release-age` or `before` allows",
            Reason::UvSettings => "a setting of uv, such as `exclude-newer`, rules it out",
        };
        write!(formatter, "{} was passed over: {reason}", self.version)
    }
}
