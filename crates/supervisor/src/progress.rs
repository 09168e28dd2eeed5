//! What the hub does with a server, for its log and for whoever waits for an install or an upgrade.

use std::fmt;
use std::sync::Arc;

use yard_api::words::Quantity;
use yard_packages::InstallStep;
use yard_upstream::Cause;

pub(crate) type ProgressListener = dyn Fn(&Progress) + Send + Sync;
pub type OnProgress = Arc<ProgressListener>;

pub enum Progress<'a> {
    Install(&'a InstallStep),
    Installed { version: &'a str },
    Ready { tools: usize },
    Upgrade(UpgradeStep<'a>),
    Problem(Cause),
}

/// A `&str` is the new version.
pub enum UpgradeStep<'a> {
    Verifying(&'a str),
    TestingSecondProcess,
    HoldingCalls,
    StartingAlone(&'a str),
    Switched(&'a str),
    WaitingForOldVersion,
    RestartingForLateFiles,
}

impl Progress<'_> {
    /// One line, with none of the server's stderr.
    pub fn summary(&self) -> String {
        let text = if let Progress::Problem(cause) = self { cause.message.clone() } else { self.to_string() };
        text.lines().next().unwrap_or_default().into()
    }
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Progress::Install(step) => step.fmt(out),
            Progress::Installed { version } => write!(out, "installed {version}"),
            Progress::Ready { tools } => write!(out, "ready, with {}", tools.counted("tool")),
            Progress::Upgrade(step) => step.fmt(out),
            Progress::Problem(cause) => cause.fmt(out),
        }
    }
}

impl fmt::Display for UpgradeStep<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Verifying(version) => write!(out, "starting {version} to verify it"),
            Self::TestingSecondProcess => out.write_str("finding out whether it can run twice"),
            Self::HoldingCalls => out.write_str("holding new calls until the open ones have ended"),
            Self::StartingAlone(version) => write!(out, "starting {version} in its place"),
            Self::Switched(version) => write!(out, "switched to {version}"),
            Self::WaitingForOldVersion => out.write_str("waiting for the old version to finish"),
            Self::RestartingForLateFiles => {
                out.write_str("restarting, as the old version has written files meanwhile")
            }
        }
    }
}
