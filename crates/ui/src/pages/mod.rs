//! One module for each page, with the handlers of its forms.

pub mod account;
pub mod activity;
pub mod edit;
pub mod gallery;
pub mod keys;
pub mod overview;
mod paging;
pub mod server;
pub mod tool;
pub mod trace;
pub mod users;

use jiff::Timestamp;
use yard_api::{Error, ServerView, State};
use yard_config::Entry;
use yard_journal::History;

use crate::auth::SignedIn;
use crate::reply::UiError;

/// A server's name needs no escaping in an address.
pub fn server_path(name: &str) -> String {
    format!("/servers/{name}")
}

pub fn entry_of(user: &SignedIn, name: &str) -> Result<Entry, UiError> {
    let entry = user.hub().file().servers.get(name).cloned();
    entry.ok_or_else(|| {
        UiError::missing(format!("There is no server named {name:.100}. The overview lists them"))
    })
}

/// An activity record that cannot be read gives an empty history, so that the rest of the page is still shown.
async fn history(user: &SignedIn, server: Option<&str>) -> (History, Option<Error>) {
    match user.journal().history(server).await {
        Ok(history) => (history, None),
        Err(error) => (History::ending(Timestamp::now()), Some(error)),
    }
}

/// Helpers on `ServerView` for the templates.
trait ServerViewExt {
    fn is_on(&self) -> bool;
    fn is_failing(&self) -> bool;
    fn memory(&self) -> u64;
    /// The version that a person could update to.
    fn newer(&self) -> Option<&str>;
}

impl ServerViewExt for ServerView {
    fn is_on(&self) -> bool {
        self.state != State::Stopped
    }

    fn is_failing(&self) -> bool {
        matches!(self.state, State::Failed | State::Degraded)
    }

    fn memory(&self) -> u64 {
        self.processes.iter().filter_map(|process| process.memory_bytes).sum()
    }

    fn newer(&self) -> Option<&str> {
        self.package
            .as_ref()
            .filter(|it| it.is_outdated && it.pinned.is_none() && self.is_on())?
            .latest
            .as_deref()
    }
}

/// Whether any of `texts` contains `wanted`, ignoring case. True if nothing is wanted.
fn mentions<'a>(texts: impl IntoIterator<Item = &'a str>, wanted: Option<&str>) -> bool {
    let wanted = wanted.map(str::to_lowercase);
    wanted.is_none_or(|wanted| texts.into_iter().any(|text| text.to_lowercase().contains(&wanted)))
}
