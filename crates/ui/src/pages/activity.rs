//! The latest calls and actions.

use std::collections::BTreeSet;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use yard_api::words::{LocalTime, Quantity};
use yard_journal::{ActivityQuery, Event, Kind, Outcome};

use super::paging::{Pager, paged};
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
    servers: BTreeSet<Arc<str>>,
    clients: BTreeSet<Arc<str>>,
    events: Vec<Event>,
    pager: Pager,
}

trait Labelled {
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
    let everything = ActivityQuery { limit: usize::MAX, ..ActivityQuery::default() };
    let all = user.journal().activity(&everything);
    let filled = |name| query.filled(name).map(String::from);
    let chosen = |name| query.filled(name).map(Arc::from);
    let servers = all.iter().filter_map(|event| event.server.clone()).chain(chosen("server")).collect();
    let clients = all.iter().map(|event| event.client.clone()).chain(chosen("client")).collect();
    let found = user.journal().activity(&ActivityQuery {
        server: filled("server"),
        client: filled("client"),
        outcome: Outcome::ALL.into_iter().find(|outcome| outcome.to_string() == query.get("outcome")),
        text: filled("find"),
        ..everything
    });
    let (events, pager) = paged(found, ROWS, &query);
    Ok(html(&ActivityPage { layout, query: &query, servers, clients, events, pager }))
}
