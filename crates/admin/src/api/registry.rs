//! The MCP registry in which the caller looks for servers.

use yard_finder::Registry;
use yard_os::blocking;

use super::Admin;

impl Admin {
    /// Its settings are looked up as a server's variables are. `None` if it is switched off.
    pub async fn registry(&self) -> Result<Option<Registry>, String> {
        let (principal, supervisor) = (self.principal.clone(), self.hub.supervisor.clone());
        let variable =
            move |name: &str| principal.env.get(name).cloned().or_else(|| supervisor.variable(name));
        blocking(|| Registry::from_variables(variable)).await
    }
}
