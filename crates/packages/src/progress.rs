//! What an installer reports while it works.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use crate::choice::PassedOver;

/// Called at each step of an install.
pub type Progress = Arc<dyn Fn(&InstallStep) + Send + Sync>;

#[derive(Clone, Debug, PartialEq)]
pub enum InstallStep {
    /// The registry's latest release was not chosen.
    PassedOver(PassedOver),
    InstallingUv,
    Installing {
        package: String,
        /// `None` while npm has yet to choose it.
        version: Option<String>,
    },
    /// The locked dependencies failed to install, so they are resolved again.
    ResolvingAfresh,
    /// Dependencies are limited to those released by this time.
    ResolvingAsOf(Timestamp),
}

impl fmt::Display for InstallStep {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::PassedOver(passed_over) => passed_over.fmt(formatter),
            Self::InstallingUv => formatter.write_str("installing uv, which installs Python packages"),
            Self::Installing { package, version: Some(version) } => {
                write!(formatter, "installing {package} {version}")
            }
            Self::Installing { package, version: None } => write!(formatter, "installing {package}"),
            Self::ResolvingAfresh => {
                formatter.write_str("the recorded dependencies no longer install; resolving afresh")
            }
            Self::ResolvingAsOf(date) => {
                write!(formatter, "resolving dependencies as of {}", date.strftime("%F"))
            }
        }
    }
}
