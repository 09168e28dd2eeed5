//! One process of an install that takes no calls yet, to show that the install works.

use std::collections::BTreeSet;
use std::sync::Arc;

use yard_auth::Principal;
use yard_catalog::Catalog;
use yard_packages::Install;
use yard_wire::Era;

use super::error::{UpgradeError, unless_disabled};
use crate::lifecycle::Event;
use crate::pools::{check_launch, pool_for};
use crate::process::Process;
use crate::revision::ServerRevision;
use crate::server::Server;

/// A broken version fails for each of them, and calls may be waiting.
const MAX_OTHER_USERS: usize = 3;

/// It is stopped when it is dropped, unless its revision has been promoted.
pub(super) struct Trial {
    server: Arc<Server>,
    pub revision: Arc<ServerRevision>,
    pub process: Arc<Process>,
}

/// A client whose variables can start the server. One that it runs for now comes first.
pub(super) async fn find_verifier(
    server: &Arc<Server>,
    requester: &Arc<Principal>,
) -> Result<Arc<Principal>, String> {
    let requester = requester.clone();
    server
        .on_disk(move |server| {
            let (entry, bound) = server.read(|it| {
                (it.entry().clone(), it.serving().map(|serving| Vec::from_iter(it.pools_of(serving))))
            });
            let running = server.processes().into_iter().map(|process| process.pool.first_principal.clone());
            let bound = bound.into_iter().flatten().map(|pool| pool.first_principal.clone());
            let check =
                |principal: Arc<Principal>| check_launch(server, &entry, &principal).map(|()| principal);
            // A user's credentials are the last resort, and their files never take part.
            let (users, others): (Vec<_>, Vec<_>) =
                running.chain([requester.clone()]).chain(bound).partition(|it| it.user.is_some());
            let hub = users.first().map(|_| server.services.hub_principal.clone());
            // Nor do the files on the replicas' volume, which the old version may be using elsewhere.
            let apart = |it: Arc<Principal>| {
                if yard_cluster::replica().is_some() { Arc::new(it.for_trial()) } else { it }
            };
            let mut candidates = others
                .into_iter()
                .chain(hub)
                .map(apart)
                .chain(users.iter().map(|it| Arc::new(it.for_trial())));
            candidates
                .find_map(|principal| check(principal).ok())
                .ok_or_else(|| check(requester).err().unwrap_or_default())
        })
        .await
}

/// Users other than that of `tried` whose credentials can start the server. Those that it runs for come first.
async fn other_users(server: &Arc<Server>, tried: &Principal) -> Vec<Arc<Principal>> {
    let Some(tried) = tried.user.clone() else { return Vec::new() };
    server
        .on_disk(move |server| {
            let (entry, mut seen) = (server.entry(), BTreeSet::from([tried.id.clone()]));
            let bound = server.read(|it| it.serving().map(|serving| Vec::from_iter(it.pools_of(serving))));
            let running = server.processes().into_iter().map(|process| process.pool.clone());
            running
                .chain(bound.into_iter().flatten())
                .map(|pool| Arc::new(pool.first_principal.for_trial()))
                .filter(|it| it.user.as_ref().is_some_and(|user| seen.insert(user.id.clone())))
                .filter(|it| check_launch(server, &entry, it).is_ok())
                .take(MAX_OTHER_USERS)
                .collect()
        })
        .await
}

impl Trial {
    /// Waits for its handshake and lists. After a failure, its process is gone. One user's token may be dead, so a
    /// failure with it is tried again as others.
    pub async fn run(
        server: &Arc<Server>,
        install: &Install,
        verifier: &Arc<Principal>,
    ) -> Result<Trial, UpgradeError> {
        let mut outcome = Trial::run_as(server, install, verifier).await;
        if outcome.is_err() {
            for other in other_users(server, verifier).await {
                if matches!(outcome, Err(UpgradeError::DidNotStart(_))) {
                    outcome = Trial::run_as(server, install, &other).await;
                }
            }
        }
        outcome
    }

    async fn run_as(
        server: &Arc<Server>,
        install: &Install,
        verifier: &Arc<Principal>,
    ) -> Result<Trial, UpgradeError> {
        let revision = server.update(|lifecycle, _| lifecycle.open_revision(Some(install.clone())));
        let (own, principal) = (revision.clone(), verifier.clone());
        let pool =
            unless_disabled(server, server.on_disk(move |server| pool_for(server, &own, &principal))).await;
        let pool = pool
            .and_then(|pool| pool.map_err(|_| UpgradeError::Superseded("its variables changed meanwhile")));
        let pool = pool.inspect_err(|_| server.send(Event::CloseTrial(revision.clone())))?;
        let process =
            server.update(|lifecycle, now| lifecycle.start(&pool, verifier, Era::PREFERRED, false, now));
        let trial = Trial { server: server.clone(), revision, process };
        let error = match unless_disabled(server, trial.process.ready()).await {
            Ok(Ok(_)) => return Ok(trial),
            Ok(Err(Some(cause))) => UpgradeError::DidNotStart(cause),
            Ok(Err(None)) | Err(_) => UpgradeError::DISABLED,
        };
        trial.stop().await;
        Err(error)
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.process.catalog().expect("a trial is ready")
    }

    pub async fn stop(self) {
        let process = self.process.clone();
        drop(self);
        process.gone().await;
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.server.send(Event::CloseTrial(self.revision.clone()));
    }
}
