//! The one administration API. The CLI, the `yard-*` tools and the web UI are thin views of it.

mod account;
mod approvals;
mod debugging;
mod edits;
mod files;
mod health;
mod login;
mod logs;
mod memory;
mod operate;
mod registry;
mod sandbox;
mod status;
mod tool_call;
mod tools;
mod users;
mod versions;

use std::sync::Arc;

use yard_api::Error;
use yard_auth::{Policy, Principal};
use yard_gateway::Session;
use yard_supervisor::{Server, ServerHandle};

use crate::hub::Hub;
pub use account::OwnServer;
pub use login::SignIn;
use memory::MemoryCache;
pub use tool_call::{CallStep, ToolCall};

/// The hub as one principal may see and operate it.
#[derive(Clone)]
pub struct Admin {
    pub(crate) hub: Arc<Hub>,
    pub(crate) principal: Arc<Principal>,
    pub(crate) policy: Policy,
    pub(crate) memory: Arc<MemoryCache>,
}

impl Hub {
    /// For the machine's owner, who may see every server.
    pub fn admin(self: &Arc<Self>, console: Principal) -> Admin {
        self.admin_within(console, Policy::default())
    }

    pub fn admin_within(self: &Arc<Self>, principal: impl Into<Arc<Principal>>, policy: Policy) -> Admin {
        Admin { hub: self.clone(), principal: principal.into(), policy, memory: Arc::default() }
    }
}

impl Admin {
    /// The same person, under another name in the journal.
    pub fn relabelled(&self, label: &str) -> Admin {
        let mut console =
            Principal::console(label, self.principal.env.clone(), self.principal.workspace.clone());
        console.has_project = false;
        Admin { principal: Arc::new(console), ..self.clone() }
    }

    pub fn oversees(&self, server: &str) -> bool {
        self.policy.oversees(server)
    }

    pub fn oversees_all(&self) -> bool {
        self.policy.oversees_all()
    }

    /// A variable of the shell that the person acts from.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.principal.env.get(name).map(String::as_str)
    }

    /// Turns a name that the caller's project has into the hub's name for that server.
    pub async fn qualify(&self, name: &mut String) -> Result<(), Error> {
        let project = self.hub.supervisor.project_servers(&self.principal).await;
        let known = project.resolve(name).filter(|name| self.hub.supervisor.server(name).is_some());
        match (known.map(String::from), project.notice()) {
            (Some(known), _) => *name = known,
            // The owner can still operate a server of their own whose name an untrusted file has.
            (None, Some(notice)) if self.hub.supervisor.server(name).is_none() => {
                return Err(Error(format!("there is no server named {name:.100}. {notice}")));
            }
            (None, _) => {}
        }
        Ok(())
    }

    pub(crate) fn server(&self, name: &str) -> Result<Arc<Server>, Error> {
        let found = self.hub.supervisor.servers().get(name).filter(|_| self.policy.oversees(name)).cloned();
        found.ok_or_else(|| {
            Error(format!("there is no server named {name:.100}. `mcpyard status` lists the servers"))
        })
    }

    /// The named server, or all that the caller may see.
    pub(crate) fn servers(&self, name: Option<&str>) -> Result<Vec<Arc<Server>>, Error> {
        match name {
            Some(name) => Ok(vec![self.server(name)?]),
            None => Ok(self
                .hub
                .supervisor
                .servers()
                .values()
                .filter(|it| self.policy.oversees(&it.name))
                .cloned()
                .collect()),
        }
    }

    fn handle(&self, server: &Arc<Server>) -> Arc<ServerHandle> {
        self.hub.supervisor.handle(server, &self.principal)
    }

    fn session(&self) -> Arc<Session> {
        self.hub.gateway().internal_session(self.principal.clone(), self.policy.clone())
    }

    /// Puts an action and how it ended into the journal.
    pub(crate) fn record<T>(
        &self,
        action: &str,
        server: Option<&str>,
        outcome: Result<T, Error>,
    ) -> Result<T, Error> {
        let error = outcome.as_ref().err().map(|error| yard_upstream::without_server_text(&error.0));
        self.hub.journal().record_action_of(
            self.principal.user_name(),
            self.principal.name(),
            action,
            server,
            error,
        );
        outcome
    }

    /// For a change of a user's access, which that user then sees among their own activity.
    pub fn record_about(&self, user: Option<&str>, action: &str) {
        self.hub.journal().record_action_of(user, self.principal.name(), action, None, None);
    }
}
