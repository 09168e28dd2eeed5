//! One move from its goal to its result: which version, its install, and what a failure leaves behind.

use std::sync::Arc;

use yard_api::{Error, ToolChanges, Updated};
use yard_packages::{Deployment, Failure, Install, InstallDir, Record, Resolve, check_version};

use super::Goal;
use super::setback::{Setback, unless_off};
use super::switch::Switched;
use super::trial::verifier;
use crate::Client;
use crate::lists::Catalog;
use crate::servers::Server;

pub(super) struct Move {
    pub server: Arc<Server>,
    pub deployment: Deployment,
    pub shelf: InstallDir,
    pub goal: Goal,
    pub from: Option<String>,
    pub to: String,
    asker: Arc<Client>,
    /// The client whose variables the new version is started with.
    pub verifier: Arc<Client>,
    /// `to` is the previous version, which has run before and is kept whatever happens.
    is_return: bool,
}

impl Server {
    /// Its package, unless a person may not choose its version now.
    pub fn own_deployment(&self) -> Result<Deployment, Error> {
        let (name, deployment) = (&self.name, self.required_deployment()?);
        match &deployment.package.version {
            Some(pin) => Err(Error(format!(
                "{name} is pinned to {pin}. Change or remove its `version` in the server file"
            ))),
            None if self.is_off() => {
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

impl Move {
    /// The caller holds the server's turn.
    pub async fn run(server: &Arc<Server>, goal: Goal, asker: &Arc<Client>) -> Result<Updated, Error> {
        let deployment =
            if goal == Goal::Pin { server.required_deployment() } else { server.own_deployment() }?;
        let (record, shelf) = deployment.on_disk(Deployment::claim_folder).await.map_err(Error::new)?;
        let kept_before = shelf.kept_sets();
        if record.unsettled {
            server.settle(&deployment).await.map_err(Error::new)?;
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
        let verifier = verifier(server, asker)
            .map_err(|cause| Error(format!("{} cannot be started to verify {to}: {cause}", server.name)))?;
        let serving = server.edition().and_then(|edition| edition.pool(&verifier).ok()?.catalog());
        let before = serving.or_else(|| server.last_catalog());
        let is_return = record.previous.as_ref() == Some(&to);
        let (server, asker, from) = (server.clone(), asker.clone(), record.current);
        let this = Move { server, deployment, shelf, goal, from, to, asker, verifier, is_return };
        let switched = match this.install_and_switch().await {
            Ok(switched) => switched,
            Err(setback) => return Err(this.give_up(setback).await),
        };
        updated.tools = before.map(|before| changes(&before, &switched.catalog)).unwrap_or_default();
        updated.reset.clone_from(&switched.reset);
        this.finish(switched).await.map_err(|setback| {
            Error(format!("{} runs {}, but clearing up after that failed: {setback}", updated.name, this.to))
        })?;
        updated.kept = this.shelf.kept_sets();
        updated.kept.retain(|folder| !kept_before.contains(folder));
        Ok(updated)
    }

    async fn install_and_switch(&self) -> Result<Switched, Setback> {
        let resolve = match self.goal {
            Goal::Nightly { cutoff: Some(cutoff), .. } => Resolve::Before(cutoff),
            _ => Resolve::Today,
        };
        let install = self.install(resolve).await?;
        match self.switch_to(&install).await {
            Err(first @ Setback::NoStart(_)) if !self.is_return && install.resolved_as_of.is_none() => {
                let second = async { self.switch_to(&self.install(Resolve::AsOfRelease).await?).await };
                second
                    .await
                    .map_err(|second| if matches!(second, Setback::Overtaken(_)) { second } else { first })
            }
            outcome => outcome,
        }
    }

    async fn install(&self, resolve: Resolve) -> Result<Install, Setback> {
        let (installer, shelf, package) =
            (self.server.installer(&self.asker), &self.shelf, &self.deployment.package);
        Ok(unless_off(&self.server, installer.install(shelf, package, &self.to, resolve)).await??)
    }

    /// Leaves the error on the server, and nothing of the version on disk.
    async fn give_up(&self, setback: Setback) -> Error {
        let Move { server, from, to, .. } = self;
        let stays = from.as_ref().map_or(String::new(), |from| format!(", so it stays on {from}"));
        let verb = if self.goal == Goal::Previous { "rollback" } else { "update" };
        let mut message = format!("the {verb} to {to} failed{stays}: {setback}");
        if self.goal == Goal::Pin {
            message +=
                &format!("\nChange its `version`, or try again with `mcpyard restart {}`.", server.name);
        }
        let message = server.commons.journal.mask(&message);
        if !matches!(setback, Setback::Overtaken(_)) {
            let failure = Failure { version: to.clone(), message: message.clone() };
            let (is_condemned, is_return, shelf) =
                (setback.condemns_version(), self.is_return, self.shelf.clone());
            let noted = self.deployment.on_disk(move |it| {
                let version = failure.version.clone();
                it.change(|record| {
                    record.rejected.extend(is_condemned.then(|| version.clone()));
                    record.failure = Some(failure);
                })?;
                if is_return { Ok(()) } else { shelf.forget(&version).map_err(yard_packages::Error::from) }
            });
            noted.await.unwrap_or_else(|error| server.report(&error.to_string()));
        }
        Error(message)
    }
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
