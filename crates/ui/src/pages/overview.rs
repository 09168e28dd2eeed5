//! Every server at a glance, with what needs attention first.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use yard_api::words::{LocalTime, Quantity};
use yard_api::{Error, MEMORY_MEASURE, ServerView, Status};
use yard_journal::Bucket;

use super::{ServerViewExt, history, mentions};
use crate::auth::Auth;
use crate::chart::{Chart, charts, mean_micros, sparkline};
use crate::layout::Layout;
use crate::live::live_layout;
use crate::reply::{Fields, UiResult, html};
use crate::text::DisplayText;

/// Further alerts are collapsed, so that the list of servers stays in sight.
const MAX_VISIBLE_ALERTS: usize = 5;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    layout: Layout,
    status: &'a Status,
    /// The servers that need attention, the most urgent first.
    alerts: Vec<&'a ServerView>,
    collapsed_alerts: Vec<&'a ServerView>,
    charts: [Chart; 3],
    history_error: Option<Error>,
    filter: &'a str,
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    server: &'a ServerView,
    day: Bucket,
    mean_micros: u64,
    sparkline: String,
}

impl Overview<'_> {
    fn total(&self, read: fn(&ServerView) -> u64) -> u64 {
        self.status.servers.iter().map(read).sum()
    }

    fn running(&self) -> u64 {
        self.total(|server| (!server.processes.is_empty()).into())
    }

    fn tools(&self) -> u64 {
        self.total(|server| server.tools as u64)
    }

    fn processes(&self) -> u64 {
        self.total(|server| server.processes.len() as u64)
    }

    fn open_calls(&self) -> u64 {
        self.total(|server| server.processes.iter().map(|process| process.open_calls as u64).sum())
    }

    fn has_packages(&self) -> bool {
        self.status.servers.iter().any(|server| server.package.is_some())
    }
}

/// Lower is more urgent. `None` needs no attention.
fn urgency(server: &ServerView) -> Option<u8> {
    match server {
        _ if server.needs_login => Some(1),
        _ if server.is_failing() || !server.failing_for.is_empty() => Some(0),
        _ if server.unapproved > 0 => Some(1),
        // A version that a person has rolled back, or whose failure they have dismissed, is no news to them.
        ServerView { package: Some(package), .. }
            if package.is_latest_rejected && package.failed.is_none() =>
        {
            None
        }
        _ => server.newer().map(|_| 2),
    }
}

pub async fn show(Extension(user): Auth, Query(query): Query<Fields>) -> UiResult {
    let layout = live_layout("Overview", "/", &user);
    let status = user.admin.quick_status(None).await?;
    let mut alerts: Vec<_> = status.servers.iter().filter(|server| urgency(server).is_some()).collect();
    alerts.sort_by_key(|server| urgency(server));
    let collapsed_alerts = alerts.split_off(alerts.len().min(MAX_VISIBLE_ALERTS));
    let wanted = status.servers.iter().filter(|server| {
        let (state, title) = (server.state.to_string(), server.title.as_deref().unwrap_or_default());
        mentions([&server.name, title, &server.source, &state], query.filled("find"))
    });
    let (history, history_error) = history(&user, None).await;
    let rows = wanted.map(|server| {
        let history = history.of(&server.name);
        let day = Bucket::sum(history);
        Row { server, day, mean_micros: mean_micros(&day), sparkline: sparkline(history) }
    });
    let (charts, filter) = (charts(&history.total), query.get("find"));
    Ok(html(&Overview {
        layout,
        status: &status,
        alerts,
        collapsed_alerts,
        charts,
        history_error,
        filter,
        rows: rows.collect(),
    }))
}
