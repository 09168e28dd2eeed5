//! Why a check or an install failed. No message holds a credential.

use crate::advice::Advice;
use crate::program::ProgramError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    // The text is not repeated: a URL given as a version may hold a token.
    #[error("that is not an exact version. Give one such as 1.2.3, not a tag, range, path or URL")]
    NotAVersion,
    #[error("npm is not on the PATH. Install Node.js, which includes it, and try again")]
    NoNode,
    #[error(
        "Python {0} is not on the PATH. Install it, with your system's package manager or `uv python install`"
    )]
    NoPython(String),
    #[error("{package} has no release that {}", if *.aged {
        "is known to be older than `minAge`"
    } else {
        "your settings allow. Check npm's `min-release-age` and `before`, or uv's `exclude-newer`"
    })]
    NoRelease { package: String, aged: bool },
    #[error("uv's `exclude-newer` is neither a date nor an age. Correct it in uv.toml or UV_EXCLUDE_NEWER")]
    BadAgeLimit,
    #[error("the registry does not say when {0} was released")]
    NoReleaseDate(String),
    #[error(transparent)]
    NoProgram(#[from] ProgramError),
    #[error("cannot {action}: {}{output}", advice.map(|advice| format!("{advice}\n")).unwrap_or_default())]
    Failed { action: String, advice: Option<Advice>, output: String },
    #[error("cannot {action}: gave up after {minutes} min. Check the network and the registry settings")]
    TimedOut { action: String, minutes: u64 },
    #[error("npm gave an answer that mcpyard cannot read: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error(transparent)]
    Stored(#[from] yard_os::fs::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    /// Whether the registry could not be asked, so that the failure says nothing about the version.
    pub fn is_unreachable(&self) -> bool {
        match self {
            Self::Failed { advice, .. } => advice.is_some_and(Advice::is_about_access),
            other => matches!(other, Self::TimedOut { .. }),
        }
    }

    /// Whether `allowScripts` may help: a package has to be built from source, or its program is missing.
    pub fn needs_scripts(&self) -> bool {
        self.advice() == Some(Advice::NeedsBuild)
            || matches!(self, Self::NoProgram(ProgramError::NeedsScripts { .. }))
    }

    pub(crate) fn advice(&self) -> Option<Advice> {
        if let Self::Failed { advice, .. } = self { *advice } else { None }
    }

    /// Corrects the advice if the missing package is a dependency, and not `package` itself.
    pub(crate) fn refine_advice(mut self, package: &crate::Package) -> Self {
        if let Self::Failed { advice, output, .. } = &mut self {
            *advice = crate::advice::for_dependency(package, *advice, output).or(*advice);
        }
        self
    }
}
