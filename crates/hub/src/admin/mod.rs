//! The one administration API. The CLI, the `yard-*` tools and the web UI are thin views of it.

mod files;
mod health;
mod login;
mod logs;
mod memory;
mod operate;
mod status;
mod tools;
mod versions;

use std::sync::Arc;

use yard_api::Error;
use yard_keys::Scope;

use crate::servers::Server;
use crate::{Client, Endpoint, Hub, Session};
pub use login::SignIn;

/// Hears a line for each step of work that takes a while.
pub type Steps = Arc<dyn Fn(&str) + Send + Sync>;

/// The hub as one asker may see and operate it.
#[derive(Clone)]
pub struct Admin {
    pub(crate) hub: Arc<Hub>,
    pub(crate) client: Arc<Client>,
    pub(crate) scope: Scope,
    pub(crate) memory: Arc<memory::Gauge>,
}

impl Hub {
    /// For the machine's owner, who may see every server.
    pub fn admin(self: &Arc<Self>, console: Client) -> Admin {
        self.admin_within(console, Scope::default())
    }

    pub fn admin_within(self: &Arc<Self>, client: impl Into<Arc<Client>>, scope: Scope) -> Admin {
        Admin { hub: self.clone(), client: client.into(), scope, memory: Arc::default() }
    }
}

impl Admin {
    /// The same person, under another name in the journal.
    pub fn relabelled(&self, label: &str) -> Admin {
        let console = Client::console(label, self.client.env.clone(), self.client.workspace.clone());
        Admin { client: Arc::new(console), ..self.clone() }
    }

    pub(crate) fn server(&self, name: &str) -> Result<Arc<Server>, Error> {
        let found = self.hub.servers.load().get(name).filter(|_| self.scope.oversees(name)).cloned();
        found.ok_or_else(|| {
            Error(format!("there is no server named {name:.100}. `mcpyard status` lists the servers"))
        })
    }

    /// The named server, or all that the asker may see.
    pub(crate) fn servers(&self, name: Option<&str>) -> Result<Vec<Arc<Server>>, Error> {
        match name {
            Some(name) => Ok(vec![self.server(name)?]),
            None => Ok(self
                .hub
                .servers
                .load()
                .values()
                .filter(|it| self.scope.oversees(&it.name))
                .cloned()
                .collect()),
        }
    }

    fn session(&self) -> Arc<Session> {
        self.hub.unlisted_session(self.client.clone(), Endpoint::Merged, self.scope.clone())
    }

    /// Puts an action and how it ended into the journal.
    pub(crate) fn record<T>(
        &self,
        action: &str,
        server: Option<&str>,
        outcome: Result<T, Error>,
    ) -> Result<T, Error> {
        let error = outcome.as_ref().err().map(|error| error.0.as_str());
        self.hub.journal().record_action(&self.client.label, action, server, error);
        outcome
    }
}
