//! Lets a replica go on serving while the database is down, which it tells from being cut off by asking the others.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep};
use yard_cluster::Peer;

use super::Replicas;
use super::peers::{EXPELLED_PATH, STATUS_PATH};

/// No revocation can reach a replica in this time.
const MAX_OUTAGE: Duration = Duration::from_mins(5);
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

impl Replicas {
    /// Never ends.
    pub(super) async fn outlast_outages(self: Arc<Self>) {
        loop {
            sleep(CHECK_INTERVAL).await;
            if self.replica.cut_off_since().is_some_and(|since| since.elapsed() < MAX_OUTAGE) {
                let (asked_at, peers) = (Instant::now(), self.replica.peers());
                let answers: Option<Vec<_>> =
                    join_all(peers.iter().map(|it| self.reaching_for(it))).await.into_iter().collect();
                let longest = answers.map(|all| all.into_iter().max().unwrap_or_default());
                longest
                    .and_then(|it| asked_at.checked_sub(it))
                    .into_iter()
                    .for_each(|since| self.replica.extend_validity(since));
            }
        }
    }

    /// One that is cut off does not know of a replica that has joined since, and so would not ask that. Never ends.
    pub(super) async fn tell_the_expelled(self: Arc<Self>) {
        let mut changes = self.replica.changes();
        loop {
            let before = self.replica.peers();
            _ = changes.changed().await;
            for peer in before.into_iter().filter(|peer| self.replica.peer(&peer.id).is_none()) {
                let this = self.clone();
                tokio::spawn(async move { this.ask(&peer, EXPELLED_PATH).await });
            }
        }
    }

    /// `None` where the peer may be reaching the database, on the other side of a split network.
    async fn reaching_for(&self, peer: &Peer) -> Option<Duration> {
        match self.ask(peer, STATUS_PATH).await {
            Ok(millis) => millis.parse().ok().map(Duration::from_millis),
            Err(error) => is_refusal(&error).then_some(Duration::ZERO),
        }
    }
}

/// The machine has answered that nothing listens there.
fn is_refusal(error: &reqwest::Error) -> bool {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes.any(|it| {
        it.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
    })
}
