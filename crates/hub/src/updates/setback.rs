//! Why a move did not happen, and what that says about the version.

use std::fmt;

use crate::servers::Server;

pub(super) enum Setback {
    /// The version is installed, and did not come up.
    NoStart(String),
    Package(yard_packages::Error),
    /// Things changed meanwhile. Nothing is wrong with the server or the version.
    Overtaken(&'static str),
}

impl Setback {
    pub const SWITCHED_OFF: Setback = Setback::Overtaken("it was stopped meanwhile");

    /// Whether the version itself is at fault, and not the network or the machine.
    pub fn condemns_version(&self) -> bool {
        use yard_packages::Error::{Failed, NoProgram};
        match self {
            Setback::NoStart(_) => true,
            Setback::Package(error) => {
                matches!(error, Failed { .. } | NoProgram(_)) && !error.is_unreachable()
            }
            Setback::Overtaken(_) => false,
        }
    }
}

impl From<yard_packages::Error> for Setback {
    fn from(error: yard_packages::Error) -> Setback {
        Setback::Package(error)
    }
}

impl From<std::io::Error> for Setback {
    fn from(error: std::io::Error) -> Setback {
        Setback::Package(error.into())
    }
}

impl fmt::Display for Setback {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Setback::NoStart(cause) => write!(formatter, "it did not come up: {cause}"),
            Setback::Package(error) => error.fmt(formatter),
            Setback::Overtaken(cause) => formatter.write_str(cause),
        }
    }
}

/// Gives `work` up when the server is disabled or removed, or the hub stops.
pub(super) async fn unless_off<T>(server: &Server, work: impl Future<Output = T>) -> Result<T, Setback> {
    let switched_off = async {
        while let (generation, false) = (server.commons.generation(), server.is_off()) {
            server.commons.changed_since(generation).await;
        }
    };
    tokio::select! {
        biased;
        () = switched_off => Err(Setback::SWITCHED_OFF),
        outcome = work => Ok(outcome),
    }
}
