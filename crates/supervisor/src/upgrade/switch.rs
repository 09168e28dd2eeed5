//! Puts an installed version into service: verify it, bring the server's files, record it, and let the calls through.
//!
//! The version is recorded before it takes its first call. So after a kill at any point, the recorded version
//! is the one that has every write.

use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use yard_catalog::Catalog;
use yard_config::Share;
use yard_packages::{Deployment, Install, InstallDir, is_newer};

use super::Goal;
use super::error::UpgradeError;
use super::flow::Upgrade;
use super::trial::Trial;
use crate::process::{Process, all_gone};
use crate::progress::{Progress, UpgradeStep};
use crate::server::{HoldGuard, Server};

/// An idle server is not started beside a trial that is younger than this, in case it cannot run twice.
const IDLE_HOLD: Duration = Duration::from_secs(5);
/// For short calls to end, as they may be creating the server's first file.
const SHORT_CALLS: Duration = Duration::from_millis(500);

pub(super) struct Switched {
    pub catalog: Arc<Catalog>,
    pub reset: Vec<String>,
    /// The old version's processes that are still finishing calls.
    leaving: Vec<Arc<Process>>,
    /// The process that was verified, if the server was idle.
    unwanted: Option<Arc<Process>>,
}

impl Upgrade {
    /// On a failure the old version serves, and nothing that the new one wrote is left.
    pub async fn switch_to(&self, install: &Install) -> Result<Switched, UpgradeError> {
        self.on_disk(|it| it.install_dir.make_provisional(&it.to).map(drop)).await?;
        let mut held = None;
        let switched = self.verify_and_switch(install, &mut held).await;
        if switched.is_err() {
            // Before the hold ends, so that the old version finds its links as they were.
            self.on_disk(|it| {
                it.from.iter().try_for_each(|from| it.install_dir.point_links(&it.work_folder, from))?;
                it.install_dir.links_are_final()?;
                it.install_dir.discard(&it.to)
            })
            .await?;
        }
        switched
    }

    async fn verify_and_switch(
        &self,
        install: &Install,
        held: &mut Option<HoldGuard>,
    ) -> Result<Switched, UpgradeError> {
        let Upgrade { server, to, verifier, .. } = self;
        let was_idle = server.processes().is_empty();
        *held = was_idle.then(|| server.hold());
        self.report(UpgradeStep::Verifying(to));
        let beside = tokio::select! {
            trial = Trial::run(server, install, verifier) => trial,
            never = async { sleep(IDLE_HOLD).await; *held = None; pending().await } => never,
        };
        let mut beside = match beside {
            Err(UpgradeError::DidNotStart(_)) if self.cannot_run_twice().await => None,
            beside => Some(beside?),
        };
        let moves_files = beside.is_none() || self.must_run_alone().await?;
        if moves_files {
            // As much as can be is done before calls are held.
            self.empty_new_version(beside.take()).await?;
        }
        self.confirm()?;
        let mut reset: Vec<_> = server.state_holders().iter().map(|owner| owner.label.to_string()).collect();
        reset.sort();
        reset.dedup();
        held.get_or_insert_with(|| server.hold());
        let mut leaving = server.processes();
        leaving.retain(|process| beside.as_ref().is_none_or(|trial| trial.process != *process));
        if beside.is_some() {
            _ = timeout(SHORT_CALLS, all_gone(&leaving)).await;
            if self.must_run_alone().await? {
                self.empty_new_version(beside.take()).await?;
            }
        }
        let trial = match beside {
            Some(trial) => trial,
            None => {
                leaving.clear();
                self.start_alone(install).await?
            }
        };
        let (catalog, is_replica) = (trial.catalog(), yard_cluster::replica().is_some());
        if is_replica {
            // It has other files than any client's process, so it could only be in the way.
            server.end_process(&trial.process);
            trial.process.gone().await;
        }
        self.confirm()?;
        // On a replica no server keeps files in its install.
        self.record(!leaving.is_empty() && !is_replica).await?;
        held.take().into_iter().for_each(|held| held.promote(trial.revision.clone()));
        self.report(UpgradeStep::Switched(to));
        Ok(Switched { catalog, reset, leaving, unwanted: was_idle.then(|| trial.process.clone()) })
    }

    /// A second process of the old version tells a port or a lock from a broken release, for which
    /// no running process should be given up.
    async fn cannot_run_twice(&self) -> bool {
        let Some(serving) = self.server.read(|it| it.serving().cloned()) else { return false };
        let runs = !self.server.processes().is_empty() && !serving.settings.keeps_state_on_disk;
        let Some(old) = serving.install.as_ref().filter(|_| runs) else { return false };
        self.report(UpgradeStep::TestingSecondProcess);
        match Trial::run(&self.server, old, &self.verifier).await {
            Ok(second) => {
                second.stop().await;
                false
            }
            Err(error) => matches!(error, UpgradeError::DidNotStart(_)),
        }
    }

    /// Whether the old version has to be gone before the new one starts.
    async fn must_run_alone(&self) -> Result<bool, UpgradeError> {
        let settings = self.server.settings();
        if settings.share == Share::All && settings.concurrency == Some(1) {
            return Ok(true);
        }
        self.on_disk(|it| {
            let has_files = it.from.as_ref().map(|from| it.install_dir.files(from)).transpose()?;
            Ok(has_files.is_some_and(|files| !files.is_empty())
                || it.install_dir.has_links_in(&it.work_folder))
        })
        .await
    }

    async fn empty_new_version(&self, trial: Option<Trial>) -> Result<(), UpgradeError> {
        if let Some(trial) = trial {
            trial.stop().await;
        }
        self.on_disk(|it| it.install_dir.discard(&it.to)).await
    }

    async fn start_alone(&self, install: &Install) -> Result<Trial, UpgradeError> {
        self.report(UpgradeStep::HoldingCalls);
        self.server.drained().await;
        self.on_disk(|it| {
            it.from.iter().try_for_each(|from| it.install_dir.carry(from, &it.to))?;
            it.install_dir.point_links(&it.work_folder, &it.to)
        })
        .await?;
        self.report(UpgradeStep::StartingAlone(&self.to));
        Trial::run(&self.server, install, &self.verifier).await
    }

    fn confirm(&self) -> Result<(), UpgradeError> {
        if self.server.is_disabled() {
            Err(UpgradeError::DISABLED)
        } else if self.server.deployment().is_none_or(|now| now.package != self.deployment.package) {
            Err(UpgradeError::Superseded("its entry in the server file changed meanwhile"))
        } else if matches!(self.goal, Goal::Nightly { .. }) && !self.server.state_holders().is_empty() {
            Err(UpgradeError::Superseded("a process holds a client's state"))
        } else {
            Ok(())
        }
    }

    async fn record(&self, unsettled: bool) -> Result<(), UpgradeError> {
        let (to, registry) = (self.to.clone(), self.deployment.package.registry);
        let left = self.from.clone().filter(|from| is_newer(registry, from, &to));
        let change = move |record: &mut yard_packages::Record| {
            record.advance(&to);
            record.rejected.extend(left);
            (record.came_up, record.unsettled) = (true, unsettled);
        };
        self.on_disk(|it| it.install_dir.confirm(&it.to)).await?;
        self.deployment.on_disk(|it| it.change(change)).await?;
        // The version is recorded, so nothing may fail the switch now. A new hub would only look at the links again.
        _ = self.on_disk(|it| it.install_dir.links_are_final()).await;
        Ok(())
    }

    /// Waits for the old version's last calls, and clears up.
    pub async fn finish(&self, Switched { leaving, unwanted, .. }: Switched) -> Result<(), UpgradeError> {
        let server = &self.server;
        if timeout(SHORT_CALLS, all_gone(&leaving)).await.is_err() {
            self.report(UpgradeStep::WaitingForOldVersion);
            all_gone(&leaving).await;
        }
        settle(server, &self.deployment).await?;
        if let Some(process) =
            unwanted.filter(|process| server.update(|it, now| it.stop_if_unused(process, now)))
        {
            process.gone().await;
        }
        Ok(())
    }

    fn report(&self, step: UpgradeStep) {
        self.server.report(Progress::Upgrade(step));
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: fn(&OnDisk) -> std::io::Result<T>,
    ) -> Result<T, UpgradeError> {
        let (install_dir, work_folder) = (self.install_dir.clone(), self.deployment.work_folder());
        let on_disk = OnDisk { install_dir, work_folder, from: self.from.clone(), to: self.to.clone() };
        Ok(self.deployment.on_disk(move |_| work(&on_disk)).await?)
    }
}

/// An upgrade's paths and versions, for work off the runtime's thread.
struct OnDisk {
    install_dir: InstallDir,
    work_folder: PathBuf,
    from: Option<String>,
    to: String,
}

/// Clears up once the previous version has stopped. The caller holds the server's turn.
pub(super) async fn settle(
    server: &Arc<Server>,
    deployment: &Deployment,
) -> Result<(), yard_packages::Error> {
    let mut held = None;
    if deployment.on_disk(Deployment::has_late_files).await? {
        server.report(Progress::Upgrade(UpgradeStep::RestartingForLateFiles));
        held = Some(server.hold());
        server.drained().await;
    }
    let settled = deployment.on_disk(Deployment::settle).await;
    // A failure may have left the install half filled, and opening the server again finds that out.
    drop(held.map(|held| if settled.is_err() { held.reopening() } else { held }));
    settled
}
