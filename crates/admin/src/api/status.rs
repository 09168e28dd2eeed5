//! The one redacted view of the hub and its servers.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::Instant;
use yard_api::words::Quantity;
use yard_api::{Error, HubView, PackageView, ProcessView, ServerView, SessionView, State, Status};
use yard_auth::PrincipalKind;
use yard_catalog::ToolAccess;
use yard_config::{Entry, Globs, Period, Source, Template};
use yard_gateway::SessionInfo;
use yard_os::blocking;
use yard_packages::{Records, Versions, is_newer};
use yard_supervisor::{ProcessStatus, RunReason, Server, ServerHandle, ServerStatus, scan_children};
use yard_upstream::Target;

use super::Admin;
use super::files::file_notes;
use super::memory::measure_memory;

impl Admin {
    /// It starts nothing.
    pub async fn status(&self, name: Option<&str>) -> Result<Status, Error> {
        scan_children(&self.servers(name)?).await;
        let mut status = self.status_without_memory(name).await?;
        measure_memory(&mut status).await;
        Ok(status)
    }

    /// The same, but quick however many processes run: its memory figures may be seconds old, or missing.
    pub async fn quick_status(&self, name: Option<&str>) -> Result<Status, Error> {
        let mut status = self.status_without_memory(name).await?;
        self.memory.fill_in(&mut status, &self.hub).await;
        Ok(status)
    }

    async fn status_without_memory(&self, name: Option<&str>) -> Result<Status, Error> {
        let (servers, data_dir) = (self.servers(name)?, self.hub.data_dir().to_owned());
        let sandbox_warning = super::sandbox::sandbox_warning(&servers).await;
        let handles: Vec<_> = servers.iter().map(|server| self.handle(server)).collect();
        join_all(handles.iter().map(ServerHandle::refresh)).await;
        let sessions = self.hub.gateway().sessions();
        let hidden = handles.iter().filter(|handle| handle.is_hidden());
        let _launches =
            join_all(hidden.map(|handle| self.launch_in_a_session(&handle.server, &sessions))).await;
        let (records, notes) = blocking(move || {
            let records = Versions::new(&data_dir).records();
            let notes = |server: &Arc<Server>| {
                records.iter().flat_map(|it| file_notes(server, it, &data_dir)).collect()
            };
            let notes: Vec<Vec<_>> = servers.iter().map(notes).collect();
            (records, notes)
        })
        .await;
        let servers = handles
            .iter()
            .zip(notes)
            .map(|(handle, notes)| self.describe(handle, &records, notes, &sessions))
            .collect();
        let hub = HubView {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            started_at: self.hub.started_at,
            is_on_demand: self.hub.is_on_demand(),
            config: self.hub.config_path().into(),
            config_error: self.hub.reloader.error(),
            url: self.hub.url().map(String::from),
            sandbox_warning,
            replica: yard_cluster::replica().map(|it| yard_api::ReplicaView {
                others: it.peers().iter().map(|peer| peer.url.to_string()).collect(),
                reaches_database: it.cut_off_since().is_none(),
            }),
            memory_bytes: None,
            memory_limit_bytes: self.hub.supervisor.memory_limit().await,
        };
        let sessions = sessions.into_iter().map(|SessionInfo { principal, since }| SessionView {
            label: principal.session.label.to_string(),
            client: principal.client_name().map(String::from),
            workspace: principal.workspace.clone(),
            since,
        });
        Ok(Status { hub, servers, sessions: sessions.collect() })
    }

    /// A session may have a variable that the caller lacks. While its handle is held, that launch counts for the state.
    async fn launch_in_a_session(
        &self,
        server: &Arc<Server>,
        sessions: &[SessionInfo],
    ) -> Option<Arc<ServerHandle>> {
        for session in sessions.iter().filter(|it| it.principal.kind == PrincipalKind::Connect) {
            let handle = self.hub.supervisor.handle(server, &session.principal);
            handle.refresh().await;
            if !handle.is_hidden() {
                return Some(handle);
            }
        }
        None
    }

    pub(crate) async fn view_of(&self, server: &Server) -> Result<ServerView, Error> {
        Ok(self.status(Some(&server.name)).await?.servers.remove(0))
    }

    fn describe(
        &self,
        handle: &ServerHandle,
        records: &Result<Records, yard_packages::Error>,
        file_notes: Vec<String>,
        sessions: &[SessionInfo],
    ) -> ServerView {
        let (server, entry) = (&handle.server, handle.server.entry());
        let (settings, status) = (server.settings(), handle.status());
        let ServerStatus { state, catalog, outage, .. } = status;
        let tools = || catalog.iter().flat_map(|catalog| &catalog.tools().items);
        let access = ToolAccess { policy: &self.policy, server: &server.name, entry: Some(&entry) };
        let withheld = tools().filter(|tool| !tool.awaits_approval).filter_map(|tool| {
            Some(format!("the tool `{:.100}` is withheld: {}", tool.name, tool.fault.as_ref()?))
        });
        let withheld: Vec<_> = withheld.take(20).collect();
        let mut notes: Vec<_> =
            settings.notes.iter().cloned().chain(status.last_hidden).chain(withheld.clone()).collect();
        if let Some(date) = status.resolved_as_of {
            notes.push(format!(
                "its dependencies were resolved as of its release ({}), as today's did not work",
                date.strftime("%F")
            ));
        }
        if server.is_stalled() {
            notes.push("its files do not answer. Check the mounts that they are on".into());
        } else if entry.takes_user_credentials() {
            notes.push(
                "each user gives it their own credentials under /me, and has their own tool list".into(),
            );
        } else if state == State::Idle && catalog.is_none() {
            notes.push(format!(
                "not listed yet. Its first session lists it, and so does `mcpyard tools {}`",
                server.name
            ));
        }
        notes.extend(
            entry.project.as_ref().map(|origin| format!("of the project in {}", origin.root.display())),
        );
        notes.extend(server.awaited_secret().map(|name| {
            format!("the command of the secret {name} is running, and may be asking you to unlock")
        }));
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
        notes.extend(
            status
                .fallback_error
                .map(|cause| format!("with the dependencies of its release date, it fails too: {cause}")),
        );
        let is_unmatched = |glob: &&String| {
            let glob = Globs::new(std::slice::from_ref(glob));
            catalog.is_some() && glob.is_ok_and(|glob| !tools().any(|tool| glob.matches(&tool.name)))
        };
        notes.extend(entry.read_only_tools.as_written().iter().filter(is_unmatched).map(|glob| {
            format!("`tools.readOnly` has {glob:.100}, which matches none of the server's own tool names")
        }));
        notes.extend(file_notes);
        let unapproved = server.unapproved();
        if unapproved > 0 {
            notes.push(format!(
                "withheld until approved: {}. `mcpyard approve {}` shows what has changed",
                unapproved.counted("definition"),
                server.name
            ));
        }
        let (package, package_error) = package_view(server, records);
        let (failing_for, failures): (Vec<_>, Vec<_>) = status.failing_launches.into_iter().unzip();
        let outage = outage.or(failures.into_iter().next());
        let account = match handle.target() {
            Some(Target::Remote(remote)) => remote.account.filter(|account| account.needs_user()),
            _ => None,
        };
        let retry_at = outage.as_ref().and_then(|outage| outage.retry_at);
        ServerView {
            name: server.name.to_string(),
            title: entry.title.clone(),
            project: entry.project.as_ref().map(|origin| origin.root.clone()),
            state,
            failing_for,
            needs_login: status.needs_login,
            is_signed_in: account.map(|account| account.is_signed_in() && !status.needs_login),
            needs_scripts: status.needs_scripts,
            error: outage.map(|outage| outage.cause).or(status.last_error).or(package_error),
            retry_at: retry_at.map(|at| Timestamp::now() + at.saturating_duration_since(Instant::now())),
            tools: tools().filter(|tool| access.shows(tool)).count(),
            source: self.hub.journal().mask_result(&source(&entry)),
            share: settings.share,
            is_stateless: settings.is_stateless,
            is_per_user: !settings.is_shared_by_users && self.hub.team().has_users(),
            notes,
            withheld,
            unapproved,
            processes: status.processes.iter().map(|process| process_view(process, sessions)).collect(),
            package,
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
pub(super) fn package_view(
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
        is_latest_rejected: record.newer(package.registry).is_some_and(|it| record.rejected.contains(it)),
        is_previous_newer: record
            .previous
            .as_ref()
            .zip(record.current.as_ref())
            .is_some_and(|(previous, current)| is_newer(package.registry, previous, current)),
        failed: failure.as_ref().map(|failure| failure.version.clone()),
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

fn process_view(status: &ProcessStatus, sessions: &[SessionInfo]) -> ProcessView {
    let profile =
        if status.is_isolated { "; isolated, as another session has this folder's profile" } else { "" };
    let owner = status
        .owner
        .as_deref()
        .or(status.process.user_name())
        .unwrap_or(if status.reason == RunReason::Stopping { "nobody" } else { "shared" });
    let mut principals = sessions.iter().map(|session| &session.principal);
    let session = principals.clone().find(|it| *it.session.label == *owner);
    let principal = session.or_else(|| principals.find(|it| *it.owner.label == *owner));
    ProcessView {
        pid: status.process.pid(),
        owner: owner.into(),
        client: session.and_then(|it| it.client_name()).map(String::from),
        workspace: principal.and_then(|it| it.workspace.clone()),
        memory_bytes: None,
        reason: reason(status) + profile,
        open_calls: status.open_calls,
        started_at: status.started_at,
    }
}

fn reason(status: &ProcessStatus) -> String {
    let calls = status.open_calls;
    let what = match status.reason {
        RunReason::Starting => return "starting".into(),
        RunReason::Stopping => return "stopping".into(),
        RunReason::Verifying => return "being verified for an update".into(),
        RunReason::Draining => return format!("replaced; finishing {}", calls.counted("call")),
        RunReason::Calls => return format!("{calls} open {}", if calls == 1 { "call" } else { "calls" }),
        RunReason::Subscription => return "a subscription or a task is open".into(),
        RunReason::Written => "holds state from a write",
        RunReason::Children => "has a child process running",
        RunReason::NotLazy => "lazy: false",
        RunReason::Listing => "started to be listed",
        RunReason::Stateless => "stateless",
        RunReason::StateOnDisk => "a restart loses nothing",
        RunReason::ReadOnly => "served read-only calls",
    };
    let Some(at) = status.stops_at else { return format!("{what}; never stopped for idleness") };
    let seconds = at.saturating_duration_since(Instant::now()).as_secs_f64();
    let unit = if seconds > 60.0 { 60.0 } else { 1.0 };
    let left = Period::After(Duration::from_secs_f64((seconds / unit).ceil().max(1.0) * unit));
    format!("{what}; stops in {left} if unused")
}
