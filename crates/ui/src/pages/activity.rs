//! The record of calls and actions.

use std::collections::BTreeSet;

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use yard_api::words::{self, LocalTime, Quantity};
use yard_api::{Activity, ActivityQuery, EventKind, Outcome};
use yard_config::ServerFile;

use super::paging::query_without;
use crate::auth::Auth;
use crate::layout::Layout;
use crate::live::live_layout;
use crate::reply::{Fields, UiResult, html};
use crate::text::DisplayText;

const ROWS: usize = 200;

#[derive(Template)]
#[template(path = "activity.html")]
struct ActivityPage<'a> {
    layout: Layout,
    query: &'a Fields,
    servers: BTreeSet<String>,
    clients: BTreeSet<String>,
    activity: Activity,
    file: &'a ServerFile,
    /// The query string, without the place in the record.
    filters: String,
}

pub(super) trait Labelled {
    fn label(&self) -> &'static str;
}

impl Labelled for Outcome {
    fn label(&self) -> &'static str {
        match self {
            Outcome::Ok => "ok",
            Outcome::ToolError => "tool error",
            Outcome::Failed => "failed",
            Outcome::Cancelled => "cancelled",
        }
    }
}

pub async fn show(Extension(user): Auth, Query(query): Query<Fields>) -> UiResult {
    let layout = live_layout("Activity", "/activity", &user);
    let filled = |name| query.filled(name).map(String::from);
    let wanted = ActivityQuery {
        user: filled("user"),
        server: filled("server"),
        client: filled("client"),
        outcome: Outcome::named(query.get("outcome")),
        text: filled("find"),
        before: query.get("before").parse().ok(),
        limit: ROWS,
    };
    let (activity, choices) =
        (user.journal().activity(wanted).await?, user.journal().filter_choices().await?);
    Ok(html(&ActivityPage {
        layout,
        query: &query,
        servers: choices.servers.into_iter().chain(filled("server")).collect(),
        clients: choices.clients.into_iter().chain(filled("client")).collect(),
        activity,
        file: &user.hub().file(),
        filters: query_without("before", &query),
    }))
}
