//! One upgrade from its goal to its result: which version, its install, and what a failure leaves behind.

use std::path::PathBuf;
use std::sync::Arc;

use yard_api::{Error, ToolChanges, Updated};
use yard_auth::Principal;
use yard_catalog::Catalog;
use yard_os::blocking;
use yard_packages::{Deployment, Failure, Install, InstallDir, Record, Resolve, check_version};
use yard_telemetry::{Parent, install_span};

use super::Goal;
use super::error::{UpgradeError, unless_disabled};
use super::switch::{Switched, settle};
use super::trial::find_verifier;
use crate::pools::{load_last_catalog, pool_for};
use crate::progress::Progress;
use crate::server::Server;

pub(super) struct Upgrade {
    pub server: Arc<Server>,
    pub deployment: Deployment,
    pub install_dir: InstallDir,
    pub goal: Goal,
    pub from: Option<String>,
    pub to: String,
    requester: Arc<Principal>,
    /// The client whose variables the new version is started with.
    pub verifier: Arc<Principal>,
    /// `to` is the previous version, which has run before and is kept whatever happens.
    is_rollback: bool,
}

impl Server {
    /// Its package, unless a person may not choose its version now.
    pub fn own_deployment(&self) -> Result<Deployment, Error> {
        let (name, deployment) = (&self.name, self.required_deployment()?);
        match &deployment.package.version {
            Some(pin) => Err(Error(format!(
                "{name} is pinned to {pin}. Change or remove its `version` in the server file"
            ))),
            None if self.is_disabled() => {
                Err(Error(format!("{name} is stopped, so no version of it can be verified. Enable it first")))
            }
            None => Ok(deployment),
        }
    }

    pub fn required_deployment(&self) -> Result<Deployment, Error> {
        self.deployment().ok_or_else(|| {
            Error(format!("{} is not a `package`, so mcpyard does not manage its versions", self.name))
        })
    }
}

impl Upgrade {
    /// The caller holds the server's turn.
    pub async fn run(server: &Arc<Server>, goal: Goal, requester: &Arc<Principal>) -> Result<Updated, Error> {
        let deployment =
            if goal == Goal::Pin { server.required_deployment() } else { server.own_deployment() }?;
        let (record, install_dir) = deployment.on_disk(Deployment::claim_folder).await.map_err(Error::new)?;
        let kept_before = kept_sets(&install_dir).await;
        if record.unsettled {
            settle(server, &deployment).await.map_err(Error::new)?;
        }
        let (name, to) = (server.name.to_string(), target(server, &goal, &deployment, &record)?);
        let mut updated =
            Updated { name, from: record.current.clone(), to: to.clone(), ..Updated::default() };
        if updated.is_unchanged() {
            if record.failure.is_some() {
                _ = deployment.on_disk(|it| it.change(|record| record.failure = None)).await;
            }
            return Ok(updated);
        }
        let verifier = find_verifier(server, requester)
            .await
            .map_err(|cause| Error(format!("{} cannot be started to verify {to}: {cause}", server.name)))?;
        let before = current_catalog(server, &verifier).await;
        let is_rollback = record.previous.as_ref() == Some(&to);
        let (server, requester, from) = (server.clone(), requester.clone(), record.current);
        let this =
            Upgrade { server, deployment, install_dir, goal, from, to, requester, verifier, is_rollback };
        let switched = match this.install_and_switch().await {
            Ok(switched) => switched,
            Err(error) => return Err(this.give_up(error).await),
        };
        updated.tools = before.map(|before| changes(&before, &switched.catalog)).unwrap_or_default();
        updated.reset.clone_from(&switched.reset);
        this.finish(switched).await.map_err(|error| {
            Error(format!("{} runs {}, but clearing up after that failed: {error}", updated.name, this.to))
        })?;
        updated.kept = kept_sets(&this.install_dir).await;
        updated.kept.retain(|folder| !kept_before.contains(folder));
        Ok(updated)
    }

    async fn install_and_switch(&self) -> Result<Switched, UpgradeError> {
        let resolve = match self.goal {
            Goal::Nightly { cutoff: Some(cutoff), .. } => Resolve::Before(cutoff),
            _ => Resolve::Today,
        };
        let install = self.install(resolve).await?;
        match self.switch_to(&install).await {
            Err(first @ UpgradeError::DidNotStart(_))
                if !self.is_rollback
                    && install.resolved_as_of.is_none()
                    && !self.may_be_users_fault(&first) =>
            {
                let second = async { self.switch_to(&self.install(Resolve::AsOfRelease).await?).await };
                second.await.map_err(|second| {
                    if matches!(second, UpgradeError::Superseded(_)) { second } else { first }
                })
            }
            outcome => outcome,
        }
    }

    async fn install(&self, resolve: Resolve) -> Result<Install, UpgradeError> {
        let (installer, install_dir, package) =
            (self.server.installer(&self.requester), &self.install_dir, &self.deployment.package);
        let mut span = install_span(&self.server.name, &package.name, &Parent::current());
        let install =
            unless_disabled(&self.server, installer.install(install_dir, package, &self.to, resolve)).await?;
        span.installed(install.as_ref().ok().map(|install| &*install.version));
        Ok(install?)
    }

    /// A version that was tried with users' credentials may have failed on those.
    fn may_be_users_fault(&self, error: &UpgradeError) -> bool {
        matches!(error, UpgradeError::DidNotStart(_)) && self.verifier.user.is_some()
    }

    /// Leaves the error on the server, and nothing of the version on disk.
    async fn give_up(&self, error: UpgradeError) -> Error {
        let Upgrade { server, from, to, .. } = self;
        let stays = from.as_ref().map_or(String::new(), |from| format!(", so it stays on {from}"));
        let verb = if self.goal == Goal::Previous { "rollback" } else { "update" };
        let mut message = format!("the {verb} to {to} failed{stays}: {error}");
        if self.goal == Goal::Pin {
            message +=
                &format!("\nChange its `version`, or try again with `mcpyard restart {}`.", server.name);
        }
        let message = server.mask(&message);
        if !matches!(error, UpgradeError::Superseded(_)) {
            let failure = Failure { version: to.clone(), message: message.clone() };
            let (is_blamed, is_rollback, install_dir) = (
                error.blames_version() && !self.may_be_users_fault(&error),
                self.is_rollback,
                self.install_dir.clone(),
            );
            // Whoever named a version that cannot be installed gets this error, and the server is as it was.
            let is_lasting = !matches!((&self.goal, &error), (Goal::Version(_), UpgradeError::Package(_)));
            let noted = self.deployment.on_disk(move |it| {
                let version = failure.version.clone();
                it.change(|record| {
                    record.rejected.extend(is_blamed.then(|| version.clone()));
                    if is_lasting {
                        record.failure = Some(failure);
                    }
                })?;
                if is_rollback {
                    Ok(())
                } else {
                    install_dir.forget(&version).map_err(yard_packages::Error::from)
                }
            });
            noted.await.unwrap_or_else(|error| server.report(Progress::Problem(error.to_string().into())));
        }
        Error(message)
    }
}

async fn kept_sets(install_dir: &InstallDir) -> Vec<PathBuf> {
    let install_dir = install_dir.clone();
    blocking(move || install_dir.kept_sets()).await
}

/// What the serving version lists, to tell which tools the upgrade changes.
async fn current_catalog(server: &Arc<Server>, verifier: &Arc<Principal>) -> Option<Arc<Catalog>> {
    let verifier = verifier.clone();
    server
        .on_disk(move |server| {
            load_last_catalog(server);
            let pool =
                server.read(|it| it.serving().cloned()).and_then(|it| pool_for(server, &it, &verifier).ok());
            server.read(|it| {
                pool.as_ref().and_then(|pool| it.stored_lists(pool).catalog()).or(it.last_catalog().cloned())
            })
        })
        .await
}

fn target(server: &Server, goal: &Goal, deployment: &Deployment, record: &Record) -> Result<String, Error> {
    let (package, current) = (&deployment.package, record.current.clone());
    let version = match goal {
        Goal::Version(version) => Some(version.clone()),
        Goal::Latest => {
            record.newer(package.registry).map(String::from).or(current).or(record.latest.clone())
        }
        Goal::Previous => record.previous.clone(),
        Goal::Pin => package.version.clone().or(current),
        Goal::Nightly { version, .. } => {
            record.takes_unasked(package.registry, version).then(|| version.clone()).or(current)
        }
    };
    let version = version.ok_or_else(|| {
        let name = &server.name;
        Error(format!(
            "{name} has no other version to go to. `mcpyard update {name} --to VERSION` installs one"
        ))
    })?;
    check_version(package.registry, &version).map_err(Error::new)?;
    Ok(version)
}

fn changes(before: &Catalog, after: &Catalog) -> ToolChanges {
    let (before, after, mut changes) = (before.tools(), after.tools(), ToolChanges::default());
    for tool in after.items.iter().filter(|tool| tool.fault.is_none()) {
        match before.get(&tool.name) {
            None => changes.added.push(tool.name.to_string()),
            Some(old) if old.digest != tool.digest => changes.changed.push(tool.name.to_string()),
            Some(_) => {}
        }
    }
    let gone = before.items.iter().filter(|tool| tool.fault.is_none() && after.get(&tool.name).is_none());
    changes.removed = gone.map(|tool| tool.name.to_string()).collect();
    changes
}
