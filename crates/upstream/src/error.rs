//! Why a request failed, or a connection ended.

use std::fmt;

const STDERR_HEADING: &str = ". Its stderr ends:";
/// How the message about an HTTP error begins. What the response's body said follows its status, in parentheses.
pub(crate) const HTTP_ERROR: &str = "it answered HTTP";

/// A message up to where it quotes a server's stderr or error body. Either may repeat a call's arguments.
pub fn without_server_text(message: &str) -> &str {
    let body = message.find(HTTP_ERROR).and_then(|at| Some(at + message[at..].find(" (")?));
    let quotes = [message.find(STDERR_HEADING), message.find('\n'), body];
    &message[..quotes.into_iter().flatten().min().unwrap_or(message.len())]
}

/// What went wrong. `Display` gives the message followed by the stderr.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cause {
    pub message: String,
    /// The last lines of a child's stderr. They may quote another client's call, so not every client may see them.
    pub stderr: Option<String>,
}

impl Cause {
    /// Adds a line at the end of what `Display` gives.
    pub fn push_line(&mut self, line: impl fmt::Display) {
        *self.stderr.as_mut().unwrap_or(&mut self.message) += &format!("\n{line}");
    }
}

impl From<String> for Cause {
    fn from(message: String) -> Cause {
        Cause { message, stderr: None }
    }
}

impl From<&str> for Cause {
    fn from(message: &str) -> Cause {
        message.to_owned().into()
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.stderr {
            Some(stderr) => write!(formatter, "{}{STDERR_HEADING}\n{stderr}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

/// Why a request got no response.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// The server has not seen the request, so a retry is safe.
    NotSent(Cause),
    /// The server may have acted on the request, so it must not be sent again.
    OutcomeUnknown(Cause),
}

impl Failure {
    pub fn cause(&self) -> &Cause {
        let (Failure::NotSent(cause) | Failure::OutcomeUnknown(cause)) = self;
        cause
    }

    pub(crate) fn not_sent(cause: impl Into<Cause>) -> Failure {
        Failure::NotSent(cause.into())
    }

    pub(crate) fn outcome_unknown(cause: impl Into<Cause>) -> Failure {
        Failure::OutcomeUnknown(cause.into())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause().fmt(formatter)
    }
}

/// Why a connection ended, or never began.
#[derive(Clone, Debug, PartialEq)]
pub enum Closed {
    Lost(Cause),
    /// A remote server is up, but has forgotten the session.
    SessionExpired,
    NeedsLogin,
}

impl Closed {
    pub fn cause(&self) -> Cause {
        match self {
            Closed::Lost(cause) => cause.clone(),
            Closed::SessionExpired => "its session expired".into(),
            Closed::NeedsLogin => "it needs a sign-in".into(),
        }
    }

    pub fn is_session_expiry(&self) -> bool {
        *self == Closed::SessionExpired
    }

    pub(crate) fn lost(cause: impl Into<Cause>) -> Closed {
        Closed::Lost(cause.into())
    }
}

impl fmt::Display for Closed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause().fmt(formatter)
    }
}
