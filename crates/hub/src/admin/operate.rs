//! Switching, restarting and reloading.

use std::sync::Arc;

use yard_api::{Error, Reloaded, ServerView};

use super::{Admin, Steps};
use crate::servers::{BRIEF_GRACE, Presence, Seat, Server, Wanted};
use crate::switches::Switches;

impl Admin {
    pub async fn reload(&self) -> Result<Reloaded, Error> {
        let outcome = self.hub.reload().await.and_then(|reloaded| {
            self.hub.keyring().reload().map_err(Error::new)?;
            Ok(reloaded)
        });
        let mut reloaded =
            self.record("reload", None, outcome).map_err(|error| match self.scope.servers {
                // The fault may be in the entry of a server that the asker may not see.
                Some(_) => Error::new("the server file was not applied. `mcpyard check` says why"),
                None => error,
            })?;
        for names in [&mut reloaded.added, &mut reloaded.changed, &mut reloaded.removed] {
            names.retain(|name| self.scope.oversees(name));
        }
        Ok(reloaded)
    }

    /// Unlike `reload`, it reads no pipe again, and leaves a file that something else has emptied for later.
    pub fn apply_edits(&self) -> Result<Reloaded, Error> {
        self.hub.apply_files(false)
    }

    /// Applies the files after an edit of one entry, and sets about listing that server.
    pub fn apply_edit(&self, name: &str) {
        _ = self.apply_edits();
        if let Ok(server) = self.server(name) {
            server.wake(&server.seat(&self.client), &self.client, Wanted::Anything);
        }
    }

    pub async fn enable(&self, name: &str) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        let outcome = async {
            Switches::set(&self.hub.commons.data_dir, name, true).await?;
            if !server.entry().enabled {
                let file = self.hub.config_path().display();
                return Err(Error(format!(
                    "{name} has `enabled: false` in {file}. Remove that line to switch it on"
                )));
            }
            server.apply(&server.entry(), true, false);
            Ok(())
        };
        self.record("enable", Some(name), outcome.await)?;
        self.view_of(&server).await
    }

    /// Returns once its processes are gone.
    pub async fn disable(&self, name: &str) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        self.record("disable", Some(name), Switches::set(&self.hub.commons.data_dir, name, false).await)?;
        server.switch_off(BRIEF_GRACE);
        server.drained().await;
        self.view_of(&server).await
    }

    /// Stops every process of the server, and returns once a new one is ready.
    pub async fn restart(&self, name: &str) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        let outcome = async {
            if !server.is_off() {
                server.reopen(BRIEF_GRACE);
            }
            // The sessions that have its variables start it again.
            if matches!(server.seat(&self.client), Seat::Hidden(_)) {
                return Ok(());
            }
            self.bring_up(&server, Wanted::Proof).await
        };
        self.record("restart", Some(name), outcome.await)?;
        self.view_of(&server).await
    }

    /// Installs and lists the server for the asker, whatever list is stored. `steps` hears its log meanwhile.
    pub async fn ready(&self, name: &str, steps: Steps) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        self.narrate(&server, steps, self.bring_up(&server, Wanted::Proof)).await?;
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

    pub(super) async fn bring_up(&self, server: &Arc<Server>, wanted: Wanted) -> Result<(), Error> {
        let (commons, began) = (&self.hub.commons, tokio::time::Instant::now());
        loop {
            let (generation, seat) = (commons.generation(), server.seat(&self.client));
            let presence = server.seen_from(&seat, &self.client).presence;
            if let Some(refusal) = server.refusal(&seat, &self.client).filter(|_| presence == Presence::Down)
            {
                return Err(Error(refusal));
            }
            let is_running = || matches!(&seat, Seat::Pool(pool) if pool.has_run_since(began));
            if presence == Presence::Up && (wanted != Wanted::Proof || is_running()) {
                return Ok(());
            }
            server.wake(&seat, &self.client, wanted);
            commons.changed_since(generation).await;
        }
    }
}
