//! Gets a server's package onto the disk before its first start.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use yard_packages::{Deployment, Install, Installer, Progress, Resolve};
use yard_wire::ListKind;

use super::health::Health;
use super::{BRIEF_GRACE, Edition, Phase, Server, Wanted};
use crate::Client;
use crate::commons::OWN_FAULT;
use crate::updates::Goal;

/// What has come of resolving an install as of its release date, since the server was last opened.
pub(super) enum Remedy {
    Untried,
    Tried,
    Failed(String),
}

impl Server {
    /// It uses the registries and proxies of whoever asked, else the hub's.
    pub fn installer(self: &Arc<Self>, asker: &Client) -> Installer {
        let server = self.clone();
        let progress: Progress = Arc::new(move |step| server.report(&step.to_string()));
        Installer::new(
            &self.commons.data_dir,
            self.commons.env.clone(),
            progress,
            self.commons.spawner.clone(),
        )
        .asked_by(asker.env.clone())
    }

    pub(super) fn install(self: &Arc<Self>, asker: &Arc<Client>) {
        let Some(deployment) = self.deployment() else { return };
        let (server, asker) = (self.clone(), asker.clone());
        self.begin(async move {
            loop {
                let failure = match guarded(server.prepare(&deployment, &asker)).await {
                    Ok(install) => return server.finish(install, &asker),
                    Err(failure) => server.commons.journal.mask(&failure),
                };
                server.report(&failure);
                let retry_at = match &mut server.state.lock().phase {
                    Phase::Installing { health, .. } => health.failed(failure, Instant::now()),
                    _ => return,
                };
                server.commons.announce();
                tokio::time::sleep_until(retry_at).await;
            }
        });
    }

    async fn prepare(
        self: &Arc<Self>,
        deployment: &Deployment,
        asker: &Arc<Client>,
    ) -> Result<Install, yard_packages::Error> {
        if deployment.current().is_some() && deployment.ready().is_none() && self.can_verify(asker) {
            // A move that succeeds opens the server, which ends this task.
            _ = self.move_to(Goal::Pin, asker).await;
            if let Some(earlier) = deployment.current() {
                return Ok(earlier);
            }
        }
        let _turn = self.turn.lock().await;
        self.drained().await;
        let install = deployment.prepare(&self.installer(asker)).await?;
        self.report(&format!("installed {}", install.version));
        Ok(install)
    }

    /// A fresh install that does not come up is resolved once more, as of its release date. If that is no cure,
    /// it gets today's dependencies back. Returns whether either has begun, in which case `edition` is closed.
    pub(super) async fn resolve_again(
        self: &Arc<Self>,
        edition: &Edition,
        asker: &Arc<Client>,
        cause: &str,
    ) -> bool {
        let Some((deployment, failed)) = self.deployment().zip(edition.install.clone()) else { return false };
        let is_unproven = deployment.on_disk(Deployment::record).await.is_ok_and(|record| !record.came_up);
        if !is_unproven || !self.serves(edition) || edition.is_closed() {
            return false;
        }
        let (remedy, resolve, day) = match (&self.state.lock().remedy, failed.resolved_as_of) {
            (Remedy::Untried, None) => (Remedy::Tried, Resolve::AsOfRelease, "today"),
            (Remedy::Untried | Remedy::Tried, Some(_)) => (
                Remedy::Failed(self.commons.journal.mask(cause)),
                Resolve::NotAsOfRelease,
                "its release date",
            ),
            _ => return false,
        };
        self.state.lock().remedy = remedy;
        self.report(&format!("it did not come up with the dependencies of {day}: {cause}"));
        let (server, asker) = (self.clone(), asker.clone());
        self.begin(async move {
            let _turn = server.turn.lock().await;
            server.drained().await;
            let again = guarded(async {
                let (installer, shelf) = (server.installer(&asker), deployment.install_dir()?);
                installer.install(&shelf, &deployment.package, &failed.version, resolve).await
            });
            let again = again.await;
            server.finish(again.inspect_err(|cause| server.report(cause)).unwrap_or(failed), &asker);
        });
        true
    }

    /// While it is down. This failure may be the telling one, where today's dependencies hide it.
    pub fn second_failure(&self) -> Option<String> {
        let state = self.state.lock();
        let Remedy::Failed(cause) = &state.remedy else { return None };
        let is_another = state.error.as_ref().is_some_and(|error| !error.starts_with(cause));
        is_another.then(|| format!("with the dependencies of its release date, it fails too: {cause}"))
    }

    fn begin(&self, work: impl Future<Output = ()> + Send + 'static) {
        let since = self.state.lock().coming_since.unwrap_or_else(Instant::now);
        let _task = AbortOnDropHandle::new(tokio::spawn(work));
        self.enter(Phase::Installing { health: Health::default(), _task }, BRIEF_GRACE);
        self.state.lock().coming_since = Some(since);
    }

    fn finish(self: &Arc<Self>, install: Install, asker: &Arc<Client>) {
        self.commons.plans.send_replace(());
        self.enter(Phase::Open(self.new_edition(Some(install))), BRIEF_GRACE);
        self.wake(&self.seat(asker), asker, Wanted::List(ListKind::Tools));
        self.start_unasked();
    }
}

/// A panic counts as a failure, so that the server does not stay `installing`.
async fn guarded(
    work: impl Future<Output = Result<Install, yard_packages::Error>>,
) -> Result<Install, String> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await.map_err(|_| OWN_FAULT)?;
    outcome.map_err(|error| error.to_string())
}
