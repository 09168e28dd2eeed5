//! The changes of a server's tools, prompts and instructions, and their approval. No `yard-*` tool leads here, since
//! the model that would read a changed description must not be the one to approve it.

use yard_api::{Changes, Error};

use super::Admin;

impl Admin {
    pub async fn changes(&self, name: &str) -> Result<Changes, Error> {
        let server = self.server(name)?;
        self.handle(&server).refresh().await;
        server.definition_changes().await
    }

    /// `digest` is that of the [`Changes`] that a person was shown.
    pub async fn approve(&self, name: &str, digest: String) -> Result<(), Error> {
        self.record("approve", Some(name), self.server(name)?.approve(digest).await)
    }
}
