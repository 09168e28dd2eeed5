//! The server file as a whole.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use crate::{Auth, Entry, Period};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServerFile {
    pub servers: IndexMap<String, Entry>,
    /// By the name of the variable that each gives.
    pub secrets: IndexMap<String, SecretCommand>,
    pub updates: Updates,
    pub http: Http,
    pub auth: Auth,
    pub limits: Limits,
    pub activity: Activity,
    /// Set by the hub, which also adds their entries to `servers`.
    pub trusted: Vec<TrustedFile>,
}

/// One trusted text of a project file.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustedFile {
    pub id: PathBuf,
    pub text: String,
    /// Each server's name in that text, with its name in the hub.
    pub names: IndexMap<String, String>,
}

/// A command that prints a variable's value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SecretCommand {
    /// The program and its arguments. It is never empty.
    pub command: Vec<String>,
    pub ttl: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Updates {
    pub check_every: Period,
    /// The local time at which updates are applied automatically.
    pub nightly: Option<jiff::civil::Time>,
    pub min_age: Duration,
}

impl Default for Updates {
    fn default() -> Self {
        Self {
            check_every: Period::After(Duration::from_hours(6)),
            nightly: None,
            min_age: Duration::from_hours(3 * 24),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Activity {
    pub max_age: Duration,
    /// In bytes.
    pub max_size: u64,
}

impl Default for Activity {
    fn default() -> Self {
        Self { max_age: Duration::from_hours(30 * 24), max_size: 256_000_000 }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Http {
    /// The hub's address behind a proxy.
    pub public_url: Option<url::Url>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Limits {
    /// In bytes.
    pub memory: Option<u64>,
    pub processes: Option<NonZeroUsize>,
    pub processes_per_key: usize,
    pub parallel_starts: Option<NonZeroUsize>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: None, processes: None, processes_per_key: 256, parallel_starts: None }
    }
}
