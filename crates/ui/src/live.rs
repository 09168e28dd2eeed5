//! Long polling, which tells an open page when to refresh. It also keeps a hub on demand alive.

use std::time::Duration;

use axum::Extension;
use axum::extract::Query;
use axum::response::Response;
use serde::Deserialize;
use yard_journal::LogQuery;

use crate::auth::{Auth, SignedIn};
use crate::layout::Layout;
use crate::reply::done;

/// A poll ends after this long at the latest, since calls, memory and ages change without an event.
const POLL_TIMEOUT: Duration = Duration::from_secs(3);

/// How up to date the polling page is.
#[derive(Deserialize)]
pub struct PollQuery {
    /// `None` waits for the next change.
    changes: Option<u64>,
    /// The server whose log the page shows, up to line number `line`.
    server: Option<String>,
    #[serde(default)]
    line: u64,
}

/// The layout of a page that keeps itself up to date. Call it before reading the page's data, so that no change
/// falls between the two.
pub fn live_layout(title: &str, section: &'static str, user: &SignedIn) -> Layout {
    Layout {
        watch: Some(format!("/changes?changes={}", changes(user))),
        ..Layout::new(title, section, &user.viewer)
    }
}

fn changes(user: &SignedIn) -> u64 {
    // A member learns nothing of what others do, not even when.
    match user.viewer.can_operate {
        true => *user.hub().changes().borrow() + *user.ui.jobs.changes().borrow(),
        false => 0,
    }
}

pub async fn wait(Extension(user): Auth, Query(seen): Query<PollQuery>) -> Response {
    if !user.viewer.can_operate {
        tokio::time::sleep(POLL_TIMEOUT).await;
        return done();
    }
    let (mut of_hub, mut of_jobs) = (user.hub().changes(), user.ui.jobs.changes());
    let log = LogQuery { servers: Some(seen.server.into_iter().collect()), after: seen.line, limit: 1 };
    if seen.changes.is_none_or(|seen| seen == changes(&user)) {
        tokio::select! {
            _ = of_hub.changed() => {}
            _ = of_jobs.changed() => {}
            _ = user.journal().next_logs(&log) => {}
            () = tokio::time::sleep(POLL_TIMEOUT) => {}
        }
    }
    done()
}
