//! The one redacted view of the hub and its servers.

use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use yard_api::{Error, HubView, PackageView, ProcessView, ServerView, SessionView, State, Status};
use yard_config::{Entry, Period, Source, Template};
use yard_packages::{Records, Versions};

use super::{Admin, files, memory};
use crate::launch::Settings;
use crate::lists::Catalog;
use crate::routing::{entry_permits, scope_permits};
use crate::servers::{Fate, Hold, Outage, Phase, Process, Seat, Server, Slot, Tenure, find_children};

impl Admin {
    /// It starts nothing.
    pub async fn status(&self, name: Option<&str>) -> Result<Status, Error> {
        find_children(self.servers(name)?.iter().flat_map(|server| server.processes()).collect()).await;
        let mut status = self.survey(name)?;
        memory::measure(&mut status).await;
        Ok(status)
    }

    /// The same, but quick however many processes run: its memory figures may be seconds old, or missing.
    pub async fn glance(&self, name: Option<&str>) -> Result<Status, Error> {
        let mut status = self.survey(name)?;
        self.memory.fill_in(&mut status, &self.hub).await;
        Ok(status)
    }

    /// Without memory.
    fn survey(&self, name: Option<&str>) -> Result<Status, Error> {
        let records = Versions::new(&self.hub.commons.data_dir).records();
        let servers = self.servers(name)?.iter().map(|server| self.describe(server, &records)).collect();
        let hub = HubView {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            started_at: self.hub.started_at,
            is_on_demand: self.hub.is_on_demand(),
            config: self.hub.config_path().into(),
            config_error: self.hub.files.error(),
            url: self.hub.url().map(String::from),
            memory_bytes: None,
        };
        let sessions: Vec<_> = self.hub.sessions.lock().values().filter_map(Weak::upgrade).collect();
        let sessions = sessions.iter().map(|session| SessionView {
            label: session.client.session.label.to_string(),
            workspace: session.client.workspace.clone(),
            since: session.since,
        });
        Ok(Status { hub, servers, sessions: sessions.collect() })
    }

    pub(crate) async fn view_of(&self, server: &Server) -> Result<ServerView, Error> {
        Ok(self.status(Some(&server.name)).await?.servers.remove(0))
    }

    fn describe(&self, server: &Arc<Server>, records: &Result<Records, yard_packages::Error>) -> ServerView {
        let (entry, seat) = (server.entry(), server.seat(&self.client));
        let settings = Settings::of(&entry);
        let Standing { state, catalog, outage } = Standing::of(server, &seat);
        let tools = || catalog.iter().flat_map(|catalog| &catalog.tools().items);
        let exposed = tools().filter(|tool| {
            tool.fault.is_none()
                && entry_permits(&entry.tools, &server.name, &tool.name)
                && scope_permits(&self.scope, &server.name, &tool.name)
        });
        let withheld = tools().filter_map(|tool| {
            Some(format!("the tool `{:.100}` is withheld: {}", tool.name, tool.fault.as_ref()?))
        });
        let withheld: Vec<_> = withheld.take(20).collect();
        let (error, hidden) = {
            let state = server.state.lock();
            (state.error.clone(), state.hidden.clone().filter(|_| outage.is_none()))
        };
        let mut notes: Vec<_> = settings.note.into_iter().chain(hidden).chain(withheld.clone()).collect();
        if let Some(date) = server.edition().and_then(|edition| edition.install.as_ref()?.resolved_as_of) {
            notes.push(format!(
                "its dependencies were resolved as of its release ({}), as today's did not work",
                date.strftime("%F")
            ));
        }
        if state == State::Idle && catalog.is_none() {
            notes.push(format!(
                "not listed yet. Its first session lists it, and so does `mcpyard tools {}`",
                server.name
            ));
        }
        if !entry.projects.is_empty() {
            let projects: Vec<_> = entry.projects.iter().map(Template::as_written).collect();
            notes.push(format!("only for clients in {}", projects.join(", ")));
        }
        if state == State::Stopped {
            notes.push(
                if entry.enabled { "switched off with `disable`" } else { "switched off in the server file" }
                    .into(),
            );
        }
        notes.extend(server.second_failure());
        notes.extend(records.iter().flat_map(|records| files::notes(server, records, self.hub.data_dir())));
        let (package, trouble) = package(server, records);
        let retry_at = outage.as_ref().and_then(|outage| outage.retry_at);
        ServerView {
            name: server.name.to_string(),
            title: entry.title.clone(),
            state,
            needs_login: outage.is_some() && retry_at.is_none() && !matches!(seat, Seat::Hidden(_)),
            error: outage.map(|outage| outage.cause).or(error).or(trouble),
            retry_at: retry_at.map(|at| Timestamp::now() + at.saturating_duration_since(Instant::now())),
            tools: exposed.count(),
            source: self.hub.journal().mask_result(&source(&entry)),
            share: settings.share,
            notes,
            withheld,
            processes: server.processes().iter().map(process).collect(),
            package,
        }
    }
}

/// A server's state over all its launches: ready if any is, else down if any is.
struct Standing {
    state: State,
    /// Only while its tools are listed.
    catalog: Option<Arc<Catalog>>,
    outage: Option<Outage>,
}

impl Standing {
    fn of(server: &Server, seat: &Seat) -> Standing {
        let down = |state, outage| Standing { state, catalog: None, outage };
        let unlisted = || Standing { state: State::Idle, catalog: server.last_catalog(), outage: None };
        let edition = match &server.state.lock().phase {
            Phase::Off => return down(State::Stopped, None),
            Phase::Installing { health, .. } if health.outage.is_some() => {
                return down(State::Failed, health.outage.clone());
            }
            Phase::Installing { .. } => return down(State::Installing, None),
            Phase::NotInstalled => None,
            Phase::Open(edition) => Some(edition.clone()),
        };
        let Some(edition) = edition else { return unlisted() };
        let (pools, processes) = (edition.pools(), server.processes());
        let mut serving = processes.iter().filter(|process| {
            Arc::ptr_eq(&process.pool.edition, &edition)
                && process.with_slot(|slot| !slot.is_retired) == Some(true)
        });
        if let Some(process) = serving.clone().find(|process| process.catalog().is_some()) {
            return Standing {
                state: State::Ready,
                catalog: process.pool.catalog().or(process.catalog()),
                outage: None,
            };
        }
        if let Some(health) = pools.iter().map(|pool| pool.health()).find(|health| health.outage.is_some()) {
            return down(
                if health.ready_at.is_some() { State::Degraded } else { State::Failed },
                health.outage,
            );
        }
        match (pools.iter().find_map(|pool| pool.catalog()), seat) {
            (None, Seat::Hidden(cause)) if pools.is_empty() => match server.last_catalog() {
                None => down(State::Failed, Some(Outage::lasting(cause.to_string()))),
                catalog => Standing { state: State::Idle, catalog, outage: None },
            },
            (None, _) if serving.next().is_some() || edition.is_closed() => down(State::Starting, None),
            (None, _) => unlisted(),
            (catalog, _) => Standing { state: State::Idle, catalog, outage: None },
        }
    }
}

/// Arguments and the rest of a URL may hold secrets.
fn source(entry: &Entry) -> String {
    match &entry.source {
        Source::Package(package) => format!("{:?}:", package.registry).to_lowercase() + &package.name,
        Source::Command(command) => command.as_written().into(),
        Source::Remote(remote) => match url::Url::parse(remote.url.as_written()) {
            Ok(url) => url.origin().ascii_serialization(),
            Err(_) => {
                remote.url.variables().next().map_or("a URL".into(), |name| format!("a URL with ${{{name}}}"))
            }
        },
    }
}

/// With the reason, if `versions.json` cannot be read or the last update failed.
pub(super) fn package(
    server: &Server,
    records: &Result<Records, yard_packages::Error>,
) -> (Option<PackageView>, Option<String>) {
    let Some(deployment) = server.deployment() else { return (None, None) };
    let record = records.as_ref().map(|records| records.of(&server.name, &deployment.package));
    let damage = record.as_ref().err().map(ToString::to_string);
    let (record, package) = (record.unwrap_or_default(), deployment.package);
    let failure = record.failure.clone();
    let failure =
        failure.filter(|failure| package.version.as_ref().is_none_or(|pin| *pin == failure.version));
    let view = PackageView {
        is_outdated: record.newer(package.registry).is_some(),
        passed_over: record.withheld(package.registry).map(ToString::to_string),
        registry: package.registry,
        name: package.name,
        installed: record.current,
        previous: record.previous,
        latest: record.latest,
        pinned: package.version,
    };
    (Some(view), damage.or(failure.map(|failure| failure.message)))
}

fn process(process: &Arc<Process>) -> ProcessView {
    let fate = process.pool.planned_fate(process);
    let profile =
        if process.is_isolated { "; isolated, as another session has this folder's profile" } else { "" };
    let described = process.with_slot(|slot| {
        let owner = if let Tenure::Own(owner) = &slot.tenure { &owner.label } else { "shared" };
        (owner.to_owned(), reason(slot, fate) + profile, slot.held(Hold::Call))
    });
    let (owner, reason, open_calls) = described.unwrap_or(("nobody".into(), "stopping".into(), 0));
    ProcessView {
        pid: process.pid(),
        owner,
        memory_bytes: None,
        reason,
        open_calls,
        started_at: process.started_at,
    }
}

fn reason(slot: &Slot<Arc<Process>>, fate: Fate) -> String {
    let calls = slot.held(Hold::Call);
    let what = match slot.tenure {
        _ if !slot.process.has_settled() => return "starting".into(),
        _ if !slot.is_retired && !slot.process.pool.server().serves(&slot.process.pool.edition) => {
            return "being verified for an update".into();
        }
        _ if slot.is_retired => return format!("replaced; finishing {calls} calls"),
        _ if calls > 0 => return format!("{calls} open {}", if calls == 1 { "call" } else { "calls" }),
        _ if fate == Fate::Busy => return "a subscription or a task is open".into(),
        _ if slot.has_written => "holds state from a write",
        _ if slot.has_children => "has a child process running",
        Tenure::Fresh if fate == Fate::Kept => "lazy: false",
        Tenure::Fresh => "started to be listed",
        _ if slot.process.pool.edition.settings.is_stateless => "stateless",
        _ => "served read-only calls",
    };
    let Fate::StopsAt(at) = fate else { return format!("{what}; never stopped for idleness") };
    let seconds = at.saturating_duration_since(Instant::now()).as_secs_f64();
    let unit = if seconds > 60.0 { 60.0 } else { 1.0 };
    format!(
        "{what}; stops in {} if unused",
        Period::After(Duration::from_secs_f64((seconds / unit).ceil().max(1.0) * unit))
    )
}
