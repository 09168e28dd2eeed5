//! Lists, and the wait for servers that are coming up.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};
use yard_wire::{Json, ListKind, Object, Outcome};

use super::Session;
use super::dispatch::Asked;
use crate::launch::Settings;
use crate::routing::{Row, View};
use crate::servers::{Presence, Seat, Wanted};

/// Clients give up on a server at about ten seconds, and some never list again.
const MERGED_WAIT: Duration = Duration::from_secs(8);
const RELIST_WAIT: Duration = Duration::from_secs(2);

impl Asked {
    pub(super) async fn list(self, kind: ListKind) -> Outcome {
        let view = self.session.settled_view(Wanted::List(kind)).await;
        let own = || self.session.hub.tables.rendered.list(&view.table, kind, self.era);
        let listed = match kind {
            ListKind::Tools if self.session.is_searching() => self.session.with_built_in(Json::literal("[]")),
            ListKind::Tools => self.session.with_built_in(own()),
            _ => own(),
        };
        Ok(Object::new().with(kind.member(), listed))
    }
}

impl Row {
    fn lacks(&self, wanted: Wanted) -> bool {
        match (self.seen.presence, &self.seen.catalog) {
            (Presence::Coming, _) => true,
            (Presence::Up, Some(catalog)) => {
                wanted.is_left_out_of(catalog)
                    || (wanted == Wanted::List(ListKind::Tools) && self.seen.is_stale)
            }
            _ => false,
        }
    }

    /// `None` where a process is on its way, as that ends by itself: its timeout begins with its turn.
    fn start_deadline(&self, arrival: Instant) -> Option<Instant> {
        let limit = || arrival + Settings::of(&self.server.entry()).start_timeout;
        (self.seen.presence != Presence::Coming || !matches!(self.seat, Seat::Pool(_))).then(limit)
    }
}

impl Session {
    /// The view for a list, once the servers that are coming up are there or have had their time.
    pub(crate) async fn settled_view(&self, wanted: Wanted) -> Arc<View> {
        let arrival = Instant::now();
        if wanted == Wanted::List(ListKind::Tools) {
            self.renew_view(true)
                .rows
                .iter()
                .for_each(|row| row.server.wake(&row.seat, &self.client, wanted));
        }
        let deadline = |row: &Row| match self.endpoint {
            crate::Endpoint::Merged => {
                Some(row.server.coming_since().unwrap_or(arrival).min(arrival) + MERGED_WAIT)
            }
            crate::Endpoint::Single(_) => row.start_deadline(arrival),
        };
        self.wait_for_rows(wanted, |_| true, deadline).await
    }

    /// The view once the chosen servers have listed or failed, which may take their whole `startTimeout`.
    pub(crate) async fn view_with(&self, wanted: Wanted, is_chosen: impl Fn(&Row) -> bool) -> Arc<View> {
        let arrival = Instant::now();
        self.wait_for_rows(wanted, is_chosen, |row| row.start_deadline(arrival)).await
    }

    async fn wait_for_rows(
        &self,
        wanted: Wanted,
        is_chosen: impl Fn(&Row) -> bool,
        deadline: impl Fn(&Row) -> Option<Instant>,
    ) -> Arc<View> {
        loop {
            let view = self.view();
            let awaited = view.rows.iter().filter(|row| row.lacks(wanted) && is_chosen(row)).map(|row| {
                row.server.wake(&row.seat, &self.client, wanted);
                deadline(row)
            });
            let deadlines: Vec<_> = awaited.collect();
            let changed = self.hub.commons.changed_since(view.generation);
            match deadlines.iter().copied().collect::<Option<Vec<_>>>().map(|all| all.into_iter().max()) {
                None => changed.await,
                Some(Some(last)) if last > Instant::now() => _ = timeout_at(last, changed).await,
                Some(_) => break,
            }
        }
        let view = self.view();
        let mut relisting = view
            .rows
            .iter()
            .filter(|row| is_chosen(row))
            .filter_map(|row| row.seen.relisting.clone())
            .collect::<Vec<_>>();
        if relisting.is_empty() {
            return view;
        }
        let relisted = async move {
            while let Some(process) = relisting.pop() {
                process.relisted().await;
            }
        };
        _ = timeout(RELIST_WAIT, relisted).await;
        self.view()
    }
}
