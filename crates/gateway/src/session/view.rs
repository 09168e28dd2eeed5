//! What one session sees of the servers at one moment, and the wait for those that are still starting.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use yard_auth::Policy;
use yard_catalog::{Item, RouteTable, ServerRoutes, ToolAccess, could_name, has_hash};
use yard_os::compute;
use yard_supervisor::{Availability, Requirement, Server, ServerHandle, ServerSnapshot};
use yard_wire::{Era, Json, ListKind};

use super::{Endpoint, Session};

/// Clients give up on a server at about ten seconds, and some never list again.
const MERGED_LIST_TIMEOUT: Duration = Duration::from_secs(8);
const RELIST_TIMEOUT: Duration = Duration::from_secs(2);
/// A new view takes time for each server. With many, one is not built for each server that comes up, which would cost
/// the square of their number.
const MANY_SERVERS: usize = 50;
const PAUSE_PER_SERVER: Duration = Duration::from_micros(100);
/// Work on a table with more items than this takes over a millisecond, so it leaves the I/O thread.
const LARGE_TABLE: usize = 2000;

pub struct View {
    /// It is current while the session's change signal has this version.
    pub(crate) version: u64,
    /// In the order of the server file.
    pub rows: Vec<Row>,
    pub table: Arc<RouteTable>,
    /// Says that the project's servers are missing, and why.
    pub(crate) trust_notice: Option<String>,
}

pub struct Row {
    name: Arc<str>,
    pub handle: Arc<ServerHandle>,
    pub snapshot: ServerSnapshot,
}

impl Row {
    /// The session's name for the server. The hub's differs where it is a project's.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    pub fn access<'a>(&'a self, policy: &'a Policy) -> ToolAccess<'a> {
        ToolAccess { policy, server: self.name(), entry: Some(&self.snapshot.entry) }
    }

    pub fn is_read_only(&self, tool: &Item) -> bool {
        self.snapshot.settings.is_read_only(&self.snapshot.entry, tool)
    }

    fn lacks(&self, requirement: Requirement) -> bool {
        match (self.snapshot.availability, &self.snapshot.catalog) {
            (Availability::Starting, _) => true,
            (Availability::Available, Some(catalog)) => {
                requirement.is_omitted_from(catalog)
                    || (requirement == Requirement::List(ListKind::Tools) && self.snapshot.is_stale)
            }
            _ => false,
        }
    }

    /// `None` where a process is on its way, as its start has a timeout of its own.
    fn start_deadline(&self, arrival: Instant) -> Option<Instant> {
        let has_own_timeout = self.snapshot.availability == Availability::Starting && self.snapshot.is_bound;
        (!has_own_timeout).then(|| arrival + self.snapshot.settings.start_timeout)
    }
}

impl View {
    /// Call it before reading all names or URIs of `table`, which would otherwise be worked out on this thread.
    pub async fn build_table(&self) {
        if !self.table.is_built() && self.table.size() > LARGE_TABLE {
            let table = self.table.clone();
            Box::pin(compute(move || table.build())).await;
        }
    }

    pub(crate) fn row_of(&self, server: &Arc<Server>) -> Option<usize> {
        self.rows.iter().position(|row| Arc::ptr_eq(&row.handle.server, server))
    }
}

impl Session {
    /// What is known now. It starts nothing.
    pub async fn view(&self) -> Arc<View> {
        match self.current_view() {
            Some(view) => view,
            None => Box::pin(self.build_view(false)).await,
        }
    }

    /// One of the view's lists, as the JSON array that a client of `era` gets.
    pub(crate) async fn render(&self, view: &View, kind: ListKind, era: Era) -> Json {
        let (shared, table) = (self.shared.clone(), view.table.clone());
        match shared.tables.rendered(&table, kind, era) {
            Some(list) => list,
            None if table.size() <= LARGE_TABLE => shared.tables.render(&table, kind, era),
            None => compute(move || shared.tables.render(&table, kind, era)).await,
        }
    }

    /// It may be out of date.
    pub(crate) fn last_view(&self) -> Option<Arc<View>> {
        self.view.load_full()
    }

    fn current_view(&self) -> Option<Arc<View>> {
        self.last_view().filter(|view| view.version == self.changes.version())
    }

    /// With `rescans`, each server's files are checked for changes too.
    async fn build_view(&self, rescans: bool) -> Arc<View> {
        let mut handles = self.handles.lock().await;
        if let Some(view) = self.current_view().filter(|_| !rescans) {
            return view;
        }
        let version = self.changes.version();
        self.pick_servers(&mut handles, rescans).await;
        let all = || handles.all.iter().map(|(_, handle)| handle);
        if rescans {
            join_all(all().map(ServerHandle::rescan)).await;
        } else {
            join_all(all().filter(|handle| handle.is_outdated()).map(ServerHandle::refresh)).await;
        }
        let row = |(name, handle): (_, Arc<ServerHandle>)| Row { name, snapshot: handle.snapshot(), handle };
        let rows: Vec<_> = handles.all.iter().cloned().map(row).collect();
        let routes = |row: &Row| ServerRoutes {
            server: row.name().clone(),
            entry: row.snapshot.entry.clone(),
            catalog: row.snapshot.catalog.clone(),
            is_listed: row.snapshot.is_listed,
        };
        let table = self.shared.tables.get(
            self.endpoint == Endpoint::Merged,
            &self.policy,
            rows.iter().map(routes).collect(),
        );
        let view = Arc::new(View { version, rows, table, trust_notice: handles.project.notice() });
        // Even freeing a large table takes milliseconds.
        let old = self.view.swap(Some(view.clone())).map(|old| old.table.clone());
        if let Some(old) = old.filter(|old| Arc::strong_count(old) == 1 && old.size() > LARGE_TABLE) {
            tokio::task::spawn_blocking(move || drop(old));
        }
        view
    }

    /// The view for a list, once the servers that are starting are there or have had their time.
    pub(crate) async fn complete_view(&self, requirement: Requirement) -> Arc<View> {
        let arrival = Instant::now();
        if requirement == Requirement::List(ListKind::Tools) {
            self.build_view(true).await.rows.iter().for_each(|row| row.handle.wake(requirement));
        }
        let deadline = |row: &Row| match self.endpoint {
            Endpoint::Merged => {
                Some(row.handle.server.starting_since().unwrap_or(arrival).min(arrival) + MERGED_LIST_TIMEOUT)
            }
            Endpoint::Single(_) => row.start_deadline(arrival),
        };
        self.wait_for_rows(requirement, |_| true, deadline).await
    }

    /// The view once the chosen servers have listed or failed, which may take their whole `startTimeout`.
    pub async fn view_with(&self, requirement: Requirement, is_chosen: impl Fn(&Row) -> bool) -> Arc<View> {
        let arrival = Instant::now();
        self.wait_for_rows(requirement, is_chosen, |row| row.start_deadline(arrival)).await
    }

    /// The view in which to look up a tool or a prompt. Where `name` is not known, it waits for the servers that may
    /// have it. The error says why such a server is unavailable.
    pub(crate) async fn view_for(&self, kind: ListKind, name: &str) -> Result<Arc<View>, String> {
        let view = self.view().await;
        if has_hash(name) {
            view.build_table().await;
        }
        let is_settled =
            |(row, _): (usize, _)| view.rows[row].snapshot.availability != Availability::Starting;
        if view.table.find(kind, name).is_some_and(is_settled) {
            return Ok(view);
        }
        let may_have_it = |row: &Row| !view.table.is_merged || could_name(row.name(), name);
        let requirement =
            if kind == ListKind::Tools { Requirement::AnyList } else { Requirement::List(kind) };
        let view = Box::pin(self.view_with(requirement, may_have_it)).await;
        let absent = view
            .rows
            .iter()
            .find(|row| row.snapshot.availability != Availability::Available && may_have_it(row));
        match absent.filter(|_| view.table.find(kind, name).is_none()) {
            None => Ok(view),
            Some(Row { handle, .. }) => Err(handle.refusal().unwrap_or_else(|| handle.timeout_message())),
        }
    }

    /// A row whose `deadline` is `None` is waited for without a limit.
    async fn wait_for_rows(
        &self,
        requirement: Requirement,
        is_chosen: impl Fn(&Row) -> bool,
        deadline: impl Fn(&Row) -> Option<Instant>,
    ) -> Arc<View> {
        let mut is_overdue = false;
        let view = loop {
            let view = self.view().await;
            let awaited: Vec<_> =
                view.rows.iter().filter(|row| row.lacks(requirement) && is_chosen(row)).collect();
            awaited.iter().for_each(|row| row.handle.wake(requirement));
            let deadlines: Option<Vec<_>> = awaited.into_iter().map(&deadline).collect();
            let changed = self.changes.changed_since(view.version);
            match deadlines.map(|all| all.into_iter().max()) {
                None => changed.await,
                Some(Some(last)) if last > Instant::now() => _ = timeout_at(last, changed).await,
                // A dormant server starts only at its second waking. Its client hears of the result later.
                Some(Some(_)) if !std::mem::replace(&mut is_overdue, true) => continue,
                Some(_) => break view,
            }
            if view.rows.len() > MANY_SERVERS {
                sleep(PAUSE_PER_SERVER * view.rows.len() as u32).await;
            }
        };
        let relisting: Vec<_> = view
            .rows
            .iter()
            .filter(|row| is_chosen(row))
            .filter_map(|row| row.snapshot.relisting.clone())
            .collect();
        if relisting.is_empty() {
            return view;
        }
        _ = timeout(RELIST_TIMEOUT, join_all(relisting.iter().map(|process| process.relisted()))).await;
        self.view().await
    }
}
