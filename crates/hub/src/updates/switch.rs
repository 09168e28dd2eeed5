//! From an install to its serving: verify it, bring the server's files, record it, and let the calls through.
//!
//! The version is recorded before it takes its first call. So after a kill at any point, the recorded version
//! is the one that has every write.

use std::future::pending;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use yard_config::Share;
use yard_packages::{Deployment, Install, InstallDir, is_newer};

use super::Goal;
use super::flow::Move;
use super::setback::Setback;
use super::trial::Trial;
use crate::lists::Catalog;
use crate::servers::{Held, Process, Server};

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

impl Move {
    /// On a failure the old version serves, and nothing that the new one wrote is left.
    pub async fn switch_to(&self, install: &Install) -> Result<Switched, Setback> {
        self.on_shelf(|it| it.shelf.make_provisional(&it.to).map(drop)).await?;
        let mut held = None;
        let switched = self.verify_and_switch(install, &mut held).await;
        if switched.is_err() {
            // Before the hold ends, so that the old version finds its links as they were.
            self.on_shelf(|it| {
                it.from.iter().try_for_each(|from| it.shelf.point_links(&it.work_folder, from))?;
                it.shelf.links_are_final()?;
                it.shelf.discard(&it.to)
            })
            .await?;
        }
        switched
    }

    async fn verify_and_switch(
        &self,
        install: &Install,
        held: &mut Option<Held>,
    ) -> Result<Switched, Setback> {
        let Move { server, to, verifier, .. } = self;
        let was_idle = server.processes().is_empty();
        *held = was_idle.then(|| server.hold());
        server.report(&format!("starting {to} to verify it"));
        let beside = tokio::select! {
            trial = Trial::run(server, install, verifier) => trial,
            never = async { sleep(IDLE_HOLD).await; *held = None; pending().await } => never,
        };
        let mut beside = match beside {
            Err(Setback::NoStart(_)) if self.cannot_run_twice().await => None,
            beside => Some(beside?),
        };
        let moves_files = beside.is_none() || self.must_run_alone(install).await?;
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
            if self.must_run_alone(install).await? {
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
        self.confirm()?;
        self.record(!leaving.is_empty()).await?;
        held.take().into_iter().for_each(|held| held.hand_to(&trial.edition));
        server.report(&format!("switched to {to}"));
        Ok(Switched {
            catalog: trial.catalog(),
            reset,
            leaving,
            unwanted: was_idle.then(|| trial.process.clone()),
        })
    }

    /// A second process of the old version tells a port or a lock from a broken release, for which
    /// no running process should be given up.
    async fn cannot_run_twice(&self) -> bool {
        let Some(serving) = self.server.edition() else { return false };
        let runs = !self.server.processes().is_empty() && !serving.settings.keeps_state_on_disk;
        let Some(old) = serving.install.as_ref().filter(|_| runs) else { return false };
        self.server.report("finding out whether it can run twice");
        match Trial::run(&self.server, old, &self.verifier).await {
            Ok(second) => {
                second.stop().await;
                false
            }
            Err(setback) => matches!(setback, Setback::NoStart(_)),
        }
    }

    /// Whether the old version has to be gone before the new one starts.
    async fn must_run_alone(&self, install: &Install) -> Result<bool, Setback> {
        let settings = &self.server.new_edition(Some(install.clone())).settings;
        if settings.share == Share::All && settings.concurrency == Some(1) {
            return Ok(true);
        }
        self.on_shelf(|it| {
            let has_files = it.from.as_ref().map(|from| it.shelf.files(from)).transpose()?;
            Ok(has_files.is_some_and(|files| !files.is_empty()) || it.shelf.has_links_in(&it.work_folder))
        })
        .await
    }

    async fn empty_new_version(&self, trial: Option<Trial>) -> Result<(), Setback> {
        if let Some(trial) = trial {
            trial.stop().await;
        }
        self.on_shelf(|it| it.shelf.discard(&it.to)).await
    }

    async fn start_alone(&self, install: &Install) -> Result<Trial, Setback> {
        self.server.report("holding new calls until the open ones have ended");
        self.server.drained().await;
        self.on_shelf(|it| {
            it.from.iter().try_for_each(|from| it.shelf.carry(from, &it.to))?;
            it.shelf.point_links(&it.work_folder, &it.to)
        })
        .await?;
        self.server.report(&format!("starting {} in its place", self.to));
        Trial::run(&self.server, install, &self.verifier).await
    }

    fn confirm(&self) -> Result<(), Setback> {
        if self.server.is_off() {
            Err(Setback::SWITCHED_OFF)
        } else if self.server.deployment().is_none_or(|now| now.package != self.deployment.package) {
            Err(Setback::Overtaken("its entry in the server file changed meanwhile"))
        } else if matches!(self.goal, Goal::Nightly { .. }) && !self.server.state_holders().is_empty() {
            Err(Setback::Overtaken("a process holds a client's state"))
        } else {
            Ok(())
        }
    }

    async fn record(&self, unsettled: bool) -> Result<(), Setback> {
        let (to, registry) = (self.to.clone(), self.deployment.package.registry);
        let left = self.from.clone().filter(|from| is_newer(registry, from, &to));
        let change = move |record: &mut yard_packages::Record| {
            record.advance(&to);
            record.rejected.extend(left);
            (record.came_up, record.unsettled) = (true, unsettled);
        };
        self.on_shelf(|it| it.shelf.confirm(&it.to)).await?;
        self.deployment.on_disk(|it| it.change(change)).await?;
        // The version is recorded, so nothing may fail the switch now. A new hub would only look at the links again.
        _ = self.on_shelf(|it| it.shelf.links_are_final()).await;
        Ok(())
    }

    /// Waits for the old version's last calls, and clears up.
    pub async fn finish(&self, Switched { leaving, unwanted, .. }: Switched) -> Result<(), Setback> {
        let server = &self.server;
        if timeout(SHORT_CALLS, all_gone(&leaving)).await.is_err() {
            server.report("waiting for the old version to finish");
            all_gone(&leaving).await;
        }
        server.settle(&self.deployment).await?;
        if let Some(process) = unwanted.filter(|process| process.pool.make_way(process)) {
            process.gone().await;
        }
        Ok(())
    }

    async fn on_shelf<T: Send + 'static>(
        &self,
        work: fn(&OnDisk) -> std::io::Result<T>,
    ) -> Result<T, Setback> {
        let (shelf, work_folder) = (self.shelf.clone(), self.deployment.work_folder());
        let on_disk = OnDisk { shelf, work_folder, from: self.from.clone(), to: self.to.clone() };
        Ok(self.deployment.on_disk(move |_| work(&on_disk)).await?)
    }
}

/// A move, for work off the runtime's thread.
struct OnDisk {
    shelf: InstallDir,
    work_folder: PathBuf,
    from: Option<String>,
    to: String,
}

impl Server {
    /// Clears up once the previous version has stopped. The caller holds the server's turn.
    pub(super) async fn settle(
        self: &Arc<Self>,
        deployment: &Deployment,
    ) -> Result<(), yard_packages::Error> {
        let mut held = None;
        if deployment.on_disk(Deployment::has_late_files).await? {
            self.report("restarting, as the old version has written files meanwhile");
            held = Some(self.hold());
            self.drained().await;
        }
        let settled = deployment.on_disk(Deployment::settle).await;
        // A failure may have left the install half filled, and opening the server again finds that out.
        held.filter(|_| settled.is_err()).into_iter().for_each(Held::reopen);
        settled
    }
}

async fn all_gone(processes: &[Arc<Process>]) {
    for process in processes {
        process.gone().await;
    }
}
