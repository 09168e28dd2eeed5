//! Enabling, disabling, restarting and reloading.

use std::sync::Arc;

use yard_api::{Error, Reloaded, ServerView, State};
use yard_gateway::OnStep;
use yard_supervisor::{Progress, Requirement, STOP_GRACE, Server};

use super::Admin;
use crate::disabled::DisabledServers;

impl Admin {
    pub async fn reload(&self) -> Result<Reloaded, Error> {
        let outcome = async {
            let reloaded = self.hub.reloader.reload().await?;
            self.hub.reload_keys().await.map(|()| reloaded)
        };
        let outcome = outcome.await;
        let mut reloaded =
            self.record("reload", None, outcome).map_err(|error| match self.policy.oversees_all() {
                // The fault may be in the entry of a server that the caller may not see.
                false => Error::new("the server file was not applied. `mcpyard check` says why"),
                true => error,
            })?;
        for names in [&mut reloaded.added, &mut reloaded.changed, &mut reloaded.removed] {
            names.retain(|name| self.policy.oversees(name));
        }
        Ok(reloaded)
    }

    /// Unlike `reload`, it reads no pipe again, and leaves a file that something else has emptied for later.
    pub async fn apply_edits(&self) -> Result<Reloaded, Error> {
        self.hub.reloader.apply_edits().await
    }

    pub(super) async fn begin_listing(&self, name: &str) {
        if let Ok(server) = self.server(name) {
            let handle = self.handle(&server);
            handle.refresh().await;
            handle.wake(Requirement::AnyList);
        }
    }

    pub async fn enable(&self, name: &str) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        let outcome = async {
            let _paused = self.hub.reloader.pause().await;
            DisabledServers::set(self.hub.data_dir(), name, true).await?;
            if !server.entry().enabled {
                let file = self.hub.config_path().display();
                return Err(Error(format!(
                    "{name} has `enabled: false` in {file}. Remove that line to switch it on"
                )));
            }
            server.enable().await;
            Ok(())
        };
        self.record("enable", Some(name), outcome.await)?;
        self.view_of(&server).await
    }

    /// Returns once its processes are gone.
    pub async fn disable(&self, name: &str) -> Result<ServerView, Error> {
        let (server, paused) = (self.server(name)?, self.hub.reloader.pause().await);
        self.record("disable", Some(name), DisabledServers::set(self.hub.data_dir(), name, false).await)?;
        server.disable(STOP_GRACE);
        drop(paused);
        server.drained().await;
        self.view_of(&server).await
    }

    /// Stops every process of the server, and returns once a new one is ready.
    pub async fn restart(&self, name: &str) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        self.hub.announce_restart(name).await?;
        server.restart(STOP_GRACE).await;
        let handle = self.handle(&server);
        handle.refresh().await;
        // The sessions that have the variables of a hidden server start it again.
        let is_left_to_others = handle.is_hidden() && self.view_of(&server).await?.state != State::Failed;
        let outcome = if is_left_to_others { Ok(()) } else { self.start(&server).await };
        self.record("restart", Some(name), outcome)?;
        self.view_of(&server).await
    }

    /// Installs and starts the server, whatever list is stored. `on_step` gets the steps of its install.
    pub async fn ready(&self, name: &str, on_step: OnStep) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        let is_of_install = |it: &Progress| matches!(it, Progress::Install(_) | Progress::Installed { .. });
        let _listener = self.show_progress(&server, on_step, is_of_install);
        if let Err(error) = self.start(&server).await {
            // It can be installed, but only a user can start it.
            let handle = self.handle(&server);
            handle.refresh().await;
            if !(server.entry().takes_user_credentials() && handle.is_hidden()) {
                return Err(error);
            }
        }
        if let Some(deployment) = server.deployment()
            && let Some(failure) = deployment.on_disk(|it| it.record()).await.map_err(Error::new)?.failure
            && deployment.package.version.as_ref() == Some(&failure.version)
        {
            return Err(Error(format!(
                "its pinned version, {}, does not work: {}",
                failure.version, failure.message
            )));
        }
        self.view_of(&server).await
    }

    /// Returns once a process is ready, and its lists are stored.
    pub(super) async fn start(&self, server: &Arc<Server>) -> Result<(), Error> {
        self.handle(server).ensure(Requirement::Running).await.map_err(Error)?;
        server.flushed().await;
        Ok(())
    }
}
