//! Checking for updates, updating and rolling back.

use std::sync::Arc;

use yard_api::{Checked, Error, Failed, Updated, UpdatedAll};
use yard_packages::Versions;

use super::{Admin, Steps};
use crate::routing::scope_permits;
use crate::servers::Server;
use crate::updates::{Goal, check};

impl Admin {
    /// Asks the registries afresh, about one package or all. One that cannot be asked has an `error`.
    pub async fn outdated(&self, name: Option<&str>) -> Result<Vec<Checked>, Error> {
        let servers = self.servers(name)?;
        if name.is_some() {
            servers[0].required_deployment()?;
        }
        let mut failures = check(&servers, &self.client).await;
        let cause = failures.values().next().cloned();
        _ = self.record("check for updates", name, cause.map_or(Ok(()), |cause| Err(Error(cause))));
        let records = Versions::new(&self.hub.commons.data_dir).records();
        let checked = |server: &Arc<Server>| {
            let (package, error) =
                (super::status::package(server, &records).0?, failures.remove(&server.name));
            Some(Checked { name: server.name.to_string(), package, error })
        };
        Ok(servers.iter().filter_map(checked).collect())
    }

    /// To `version`, which may be an older one, or else to the latest. It goes on if this future is dropped.
    pub async fn update(&self, name: &str, version: Option<&str>, steps: Steps) -> Result<Updated, Error> {
        let server = self.server(name)?;
        if version.is_none()
            && server.own_deployment().is_ok()
            && let Some((_, cause)) = check(std::slice::from_ref(&server), &self.client).await.pop_first()
        {
            return self.record("update", Some(name), Err(Error(cause)));
        }
        self.move_to(&server, version.map_or(Goal::Latest, |version| Goal::Version(version.into())), steps)
            .await
    }

    /// Updates each outdated server in turn, whatever becomes of the others. Each step names its server.
    pub async fn update_all(&self, steps: Steps) -> Result<UpdatedAll, Error> {
        let mut all = UpdatedAll::default();
        for Checked { name, package, error } in self.outdated(None).await? {
            let Ok(server) = self.server(&name) else { continue };
            let outcome = match (server.own_deployment(), error) {
                (Err(Error(refusal)), _) => {
                    all.skipped.extend(package.is_outdated.then_some(refusal));
                    continue;
                }
                (Ok(_), Some(cause)) => Err(Error(cause)),
                (Ok(_), None) if !package.is_outdated => {
                    all.skipped.extend(package.passed_over.map(|why| format!("{name}: {why}")));
                    continue;
                }
                (Ok(_), None) => {
                    let (steps, name) = (steps.clone(), name.clone());
                    let named = Arc::new(move |step: &str| steps(&format!("{name}: {step}")));
                    self.move_to(&server, Goal::Latest, named).await
                }
            };
            match outcome {
                Ok(updated) => all.updated.push(updated),
                Err(Error(error)) => all.failed.push(Failed { name, error }),
            }
        }
        Ok(all)
    }

    /// To the previous version, with no network. It goes on if this future is dropped.
    pub async fn rollback(&self, name: &str, steps: Steps) -> Result<Updated, Error> {
        self.move_to(&self.server(name)?, Goal::Previous, steps).await
    }

    async fn move_to(&self, server: &Arc<Server>, goal: Goal, steps: Steps) -> Result<Updated, Error> {
        let is_to_latest = goal == Goal::Latest;
        let mut updated =
            self.narrate(server, steps, async { server.move_to(goal, &self.client).await }).await?;
        if is_to_latest {
            let records = Versions::new(&self.hub.commons.data_dir).records();
            updated.passed_over = super::status::package(server, &records).0.and_then(|it| it.passed_over);
        }
        let tools = &mut updated.tools;
        for names in [&mut tools.added, &mut tools.removed, &mut tools.changed] {
            names.retain(|tool| scope_permits(&self.scope, &server.name, tool));
        }
        Ok(updated)
    }
}
