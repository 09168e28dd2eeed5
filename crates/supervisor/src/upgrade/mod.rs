//! Moving a server from one version of its package to another, with no call dropped and no file lost.
//!
//! An update, a rollback, a changed pin and a nightly run are one [`Upgrade`], with different [`Goal`]s.

mod check;
mod error;
mod flow;
mod switch;
mod trial;

use std::sync::Arc;

use jiff::Timestamp;
use yard_api::{Error, Updated};
use yard_auth::Principal;

use crate::server::Server;
pub use check::check_for_updates;
use flow::Upgrade;
use trial::find_verifier;

#[derive(Clone, PartialEq)]
pub enum Goal {
    /// What the last check found, if that is a step forward.
    Latest,
    Version(String),
    Previous,
    /// Whatever the server file says by the time that its turn comes.
    Pin,
    /// With no dependency younger than `cutoff`, and at the cost of no client's state.
    Nightly {
        version: String,
        cutoff: Option<Timestamp>,
    },
}

/// The upgrade begins at once, in a task of its own, and goes on if the result is dropped.
pub fn upgrade(
    server: &Arc<Server>,
    goal: Goal,
    requester: &Arc<Principal>,
) -> impl Future<Output = Result<Updated, Error>> + use<> {
    let (tasks, server, requester) = (&server.services.tasks, server.clone(), requester.clone());
    let task = tasks.spawn(async move {
        let action = match goal {
            Goal::Latest | Goal::Version(_) => "update",
            Goal::Previous => "rollback",
            Goal::Pin => "follow the pin",
            Goal::Nightly { .. } => "nightly update",
        };
        let outcome = {
            let _turn = server.turn.lock().await;
            match lock_versions(&server).await {
                Ok(_among_replicas) => Upgrade::run(&server, goal, &requester).await,
                Err(error) => Err(Error::new(error)),
            }
        };
        let record = |action: &str, error| {
            server.journal().record_action(requester.name(), action, Some(&server.name), error)
        };
        match &outcome {
            Ok(updated) => record(&format!("{action} to {}", updated.to), None),
            Err(error) => record(action, Some(&error.0)),
        }
        server.services.status_changed();
        outcome
    });
    async move { task.await.map_err(Error::new)? }
}

/// False where no known client has the variables that the server needs to start.
pub(crate) async fn can_verify(server: &Arc<Server>, requester: &Arc<Principal>) -> bool {
    find_verifier(server, requester).await.is_ok()
}

/// Keeps other replicas from changing the server's version.
pub(crate) async fn lock_versions(server: &Server) -> std::io::Result<Option<yard_cluster::Lock>> {
    yard_cluster::lock(&format!("versions of {}", server.name)).await.map_err(std::io::Error::other)
}
