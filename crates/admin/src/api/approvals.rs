//! The changes of a server's tools, prompts and instructions, and their approval. No `yard-*` tool leads here, since
//! the model that would read a changed description must not be the one to approve it.

use yard_api::{Changes, Error};
use yard_config::Approve;
use yard_supervisor::Requirement;

use super::Admin;

impl Admin {
    pub async fn changes(&self, name: &str) -> Result<Changes, Error> {
        let server = self.server(name)?;
        self.handle(&server).refresh().await;
        server.definition_changes().await
    }

    /// The same, but a server with no stored list is listed first. After an edit, only that shows what awaits approval.
    pub async fn changes_once_listed(&self, name: &str) -> Result<Changes, Error> {
        let server = self.server(name)?;
        if server.entry().approve == Approve::Changes {
            // What is known of a server that cannot start can still be approved.
            _ = self.handle(&server).ensure(Requirement::AnyList).await;
        }
        self.changes(name).await
    }

    /// `digest` is that of the [`Changes`] that a person was shown.
    pub async fn approve(&self, name: &str, digest: String) -> Result<(), Error> {
        self.record("approve", Some(name), self.server(name)?.approve(digest).await)
    }
}
