//! Why a check or an install failed. No message holds a credential.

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
    #[error("{0}")]
    NoProgram(String),
    #[error("cannot {action}: {}{output}", advice.map(|advice| format!("{advice}\n")).unwrap_or_default())]
    Failed { action: String, advice: Option<&'static str>, output: String },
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
            Self::Failed { advice, .. } => advice.is_some_and(crate::hint::is_about_access),
            other => matches!(other, Self::TimedOut { .. }),
        }
    }

    pub(crate) fn advice(&self) -> Option<&'static str> {
        if let Self::Failed { advice, .. } = self { *advice } else { None }
    }

    /// Corrects the advice where what the registry lacks is not `package` itself.
    pub(crate) fn about(mut self, package: &crate::Package) -> Self {
        if let Self::Failed { advice, output, .. } = &mut self {
            *advice = crate::hint::for_dependency(package, *advice, output).or(*advice);
        }
        self
    }
}
