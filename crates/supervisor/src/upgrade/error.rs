//! Why an upgrade did not happen, and what that says about the version.

use std::fmt;

use crate::server::Server;

pub(super) enum UpgradeError {
    /// The version is installed, and did not come up.
    DidNotStart(String),
    Package(yard_packages::Error),
    /// Things changed meanwhile. Nothing is wrong with the server or the version.
    Superseded(&'static str),
}

impl UpgradeError {
    pub const DISABLED: UpgradeError = UpgradeError::Superseded("it was stopped meanwhile");

    /// Whether the version itself is at fault, and not the network or the machine.
    pub fn blames_version(&self) -> bool {
        use yard_packages::Error::{Failed, NoProgram};
        match self {
            UpgradeError::DidNotStart(_) => true,
            UpgradeError::Package(error) => {
                matches!(error, Failed { .. } | NoProgram(_)) && !error.is_unreachable()
            }
            UpgradeError::Superseded(_) => false,
        }
    }
}

impl From<yard_packages::Error> for UpgradeError {
    fn from(error: yard_packages::Error) -> UpgradeError {
        UpgradeError::Package(error)
    }
}

impl From<std::io::Error> for UpgradeError {
    fn from(error: std::io::Error) -> UpgradeError {
        UpgradeError::Package(error.into())
    }
}

impl fmt::Display for UpgradeError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            UpgradeError::DidNotStart(cause) => write!(formatter, "it did not come up: {cause}"),
            UpgradeError::Package(error) => error.fmt(formatter),
            UpgradeError::Superseded(cause) => formatter.write_str(cause),
        }
    }
}

/// Gives `work` up when the server is disabled or removed, or the hub stops.
pub(super) async fn unless_disabled<T>(
    server: &Server,
    work: impl Future<Output = T>,
) -> Result<T, UpgradeError> {
    let switched_off = async {
        while let (version, false) = (server.changes().version(), server.is_disabled()) {
            server.changes().changed_since(version).await;
        }
    };
    tokio::select! {
        biased;
        () = switched_off => Err(UpgradeError::DISABLED),
        outcome = work => Ok(outcome),
    }
}
