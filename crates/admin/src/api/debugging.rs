//! For a server's author: tracing its messages, and ending one of its processes.

use yard_api::{Error, ServerView};
use yard_auth::PrincipalKind;
use yard_trace::Reader;

use super::Admin;
use crate::hub::Hub;

impl Hub {
    pub fn is_traced(&self) -> bool {
        self.supervisor.tracer().is_on()
    }
}

impl Admin {
    /// Records the messages of one server or of all, until the reader is dropped. They hold every client's arguments
    /// and results, so even an admin key is refused.
    pub fn trace(&self, name: Option<&str>) -> Result<Reader, Error> {
        if self.principal.kind != PrincipalKind::Console {
            return Err(Error::new("only the hub's owner can trace. Run `mcpyard trace` on its machine"));
        }
        name.map(|name| self.server(name)).transpose()?;
        let reader = Reader::new(self.hub.supervisor.tracer().clone(), self.hub.journal().clone(), name);
        self.record("trace", name, Ok(reader))
    }

    /// Ends one process, and returns once it is gone. Its clients' next calls start another.
    pub async fn restart_process(&self, name: &str, pid: u32) -> Result<ServerView, Error> {
        let server = self.server(name)?;
        let Some(process) = server.processes().into_iter().find(|process| process.pid() == Some(pid)) else {
            return Err(Error(format!("{name} has no process {pid}. `mcpyard status {name}` lists them")));
        };
        server.end_process(&process);
        self.record(&format!("restart process {pid}"), Some(name), Ok(()))?;
        process.gone().await;
        self.view_of(&server).await
    }
}
