//! Checking for updates, updating and rolling back.

use std::sync::Arc;

use yard_api::{Checked, Error, Failed, Updated, UpdatedAll};
use yard_catalog::{ToolAccess, Visibility};
use yard_gateway::OnStep;
use yard_os::blocking;
use yard_packages::{Records, Versions};
use yard_supervisor::{Goal, Server, check_for_updates, upgrade};

use super::Admin;
use super::status::package_view;

impl Admin {
    /// Asks the registries afresh, about one package or all. One that cannot be asked has an `error`.
    pub async fn outdated(&self, name: Option<&str>) -> Result<Vec<Checked>, Error> {
        let servers = self.servers(name)?;
        if name.is_some() {
            servers[0].required_deployment()?;
        }
        let mut failures = check_for_updates(&servers, &self.principal).await;
        let cause = failures.values().next().cloned();
        _ = self.record("check for updates", name, cause.map_or(Ok(()), |cause| Err(Error(cause))));
        let records = self.records().await;
        let checked = |server: &Arc<Server>| {
            let (package, error) = (package_view(server, &records).0?, failures.remove(&server.name));
            Some(Checked { name: server.name.to_string(), package, error })
        };
        Ok(servers.iter().filter_map(checked).collect())
    }

    /// To `version`, which may be an older one, or else to the latest. It goes on if this future is dropped.
    pub async fn update(&self, name: &str, version: Option<&str>, on_step: OnStep) -> Result<Updated, Error> {
        let server = self.server(name)?;
        if version.is_none()
            && server.own_deployment().is_ok()
            && let Some((_, cause)) =
                check_for_updates(std::slice::from_ref(&server), &self.principal).await.pop_first()
        {
            return self.record("update", Some(name), Err(Error(cause)));
        }
        self.upgrade(&server, version.map_or(Goal::Latest, |version| Goal::Version(version.into())), on_step)
            .await
    }

    /// Updates each outdated server in turn, whatever becomes of the others. Each step names its server.
    pub async fn update_all(&self, on_step: OnStep) -> Result<UpdatedAll, Error> {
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
                    let (on_step, name) = (on_step.clone(), name.clone());
                    let named = Arc::new(move |step: &str| on_step(&format!("{name}: {step}")));
                    self.upgrade(&server, Goal::Latest, named).await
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
    pub async fn rollback(&self, name: &str, on_step: OnStep) -> Result<Updated, Error> {
        self.upgrade(&self.server(name)?, Goal::Previous, on_step).await
    }

    /// Takes the failure of the last update or rollback out of the server's status. That of a pinned version stays.
    pub async fn dismiss_failed_update(&self, name: &str) -> Result<(), Error> {
        let unpinned = self.server(name)?.deployment().filter(|it| it.package.version.is_none());
        let Some(deployment) = unpinned else { return Ok(()) };
        deployment.on_disk(|it| it.change(|record| record.failure = None)).await.map_err(Error::new)
    }

    async fn records(&self) -> Result<Records, yard_packages::Error> {
        let versions = Versions::new(self.hub.data_dir());
        blocking(move || versions.records()).await
    }

    async fn upgrade(&self, server: &Arc<Server>, goal: Goal, on_step: OnStep) -> Result<Updated, Error> {
        let is_to_latest = goal == Goal::Latest;
        let _listener = self.show_progress(server, on_step, |_| true);
        let mut updated = upgrade(server, goal, &self.principal).await?;
        if is_to_latest {
            let records = self.records().await;
            updated.passed_over = package_view(server, &records).0.and_then(|it| it.passed_over);
        }
        let tools = &mut updated.tools;
        let access = ToolAccess { policy: &self.policy, server: &server.name, entry: None };
        for names in [&mut tools.added, &mut tools.removed, &mut tools.changed] {
            names.retain(|tool| access.visibility_of_name(tool) == Visibility::Visible);
        }
        Ok(updated)
    }
}
