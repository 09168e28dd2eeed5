//! One server: its tools, processes, versions and log.

use askama::Template;
use axum::Extension;
use axum::extract::{Path, Query};
use yard_api::words::{LocalTime, Quantity};
use yard_api::{Changes, Error, MEMORY_MEASURE, SandboxView, ServerView, ToolView};
use yard_config::{Share, Source};
use yard_journal::LogLine;

use super::paging::{Pager, paged};
use super::{ServerViewExt, entry_of, history, mentions};
use crate::auth::Auth;
use crate::chart::{Chart, charts};
use crate::jobs::{Job, Stage};
use crate::layout::Layout;
use crate::live::live_layout;
use crate::reply::{Fields, UiResult, html};
use crate::text::DisplayText;
use crate::tool_view::Tool;

const TOOLS_PER_PAGE: usize = 50;
const LOG_LINES: usize = 300;

#[derive(Template)]
#[template(path = "server.html")]
struct ServerPage<'a> {
    layout: Layout,
    server: ServerView,
    job: Option<Job>,
    /// `None` if the server has had no call in 24 hours.
    charts: Option<[Chart; 3]>,
    tools: ToolList<'a>,
    log: Vec<LogLine>,
    /// `None` for a remote server.
    sandbox: Option<SandboxView>,
    changes: Result<Changes, Error>,
}

struct ToolList<'a> {
    shown: Vec<Tool>,
    known: usize,
    /// The total for the tools that clients see.
    tokens: usize,
    filter: &'a str,
    pager: Pager,
}

impl ServerPage<'_> {
    const MAX_CHANGES: usize = 20;

    fn is_signing_in(&self) -> bool {
        matches!(self.job, Some(Job { stage: Stage::SigningIn(..), .. }))
    }

    /// The last failure, unless the job on the page already shows it.
    fn unreported_error(&self) -> Option<&str> {
        let is_reported = |error: &str| matches!(&self.job, Some(Job { stage: Stage::Failed(cause), .. }) if cause.contains(error));
        self.server.error.as_deref().filter(|error| !self.server.needs_login && !is_reported(error))
    }

    /// Whether the error on the page is that of an update which a person may put behind them.
    fn has_dismissable_error(&self) -> bool {
        let package = self.server.package.as_ref().filter(|_| self.server.retry_at.is_none());
        package.is_some_and(|it| it.failed.is_some() && it.pinned.is_none()) && !self.server.is_failing()
    }

    fn sharing(&self) -> &'static str {
        match self.server.share {
            Share::Auto if self.server.is_stateless && self.server.is_per_user => "one for each user",
            Share::All if self.server.is_per_user => "one for each user",
            Share::Auto if self.server.is_stateless => "shared, as it is stateless",
            Share::Auto => "one for each client",
            Share::All => "one for everybody",
            Share::Session => "one for each session",
        }
    }
}

pub async fn show(Extension(user): Auth, Path(name): Path<String>, Query(query): Query<Fields>) -> UiResult {
    entry_of(&user, &name)?;
    let (mut layout, journal) = (live_layout(&name, "/", &user), user.journal());
    let server = user.admin.quick_status(Some(&name)).await?.servers.remove(0);
    let log = journal.logs(&user.admin.log_query(Some(&name), LOG_LINES)?);
    let line = log.last().map_or(0, |line| line.number);
    layout.watch = layout.watch.map(|watch| format!("{watch}&server={name}&line={line}"));

    let known = user.admin.known_tools(Some(&name)).await;
    let is_wanted = |tool: &&ToolView| {
        mentions([&tool.own_name, tool.description.as_deref().unwrap_or_default()], query.filled("find"))
    };
    let (shown, pager) = paged(known.iter().filter(is_wanted).collect(), TOOLS_PER_PAGE, &query);
    let tools = ToolList {
        shown: shown.iter().map(|tool| Tool::new(tool, journal)).collect(),
        known: known.len(),
        tokens: known.iter().filter(|tool| tool.withheld.is_none()).map(|tool| tool.tokens).sum(),
        filter: query.get("find"),
        pager,
    };
    let (day, job) = (history(&user, Some(&name)).await.0.total, user.ui.jobs.current(&server));
    let charts = day.iter().any(|part| part.calls > 0).then(|| charts(&day));
    let is_local = !matches!(entry_of(&user, &name)?.source, Source::Remote(_));
    let (sandbox, changes) =
        (is_local.then_some(user.admin.sandbox(&name).await?), user.admin.changes(&name).await);
    Ok(html(&ServerPage { sandbox, changes, layout, server, job, charts, tools, log }))
}
