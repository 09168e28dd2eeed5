//! One run of a server: opening it, and stopping it.

use std::sync::Arc;

use yard_wire::Json;

use crate::Connection;
use crate::handshake::{self, Hello, Opening};
use crate::link::{Closed, Link};
use crate::process::{Child, Command};
use crate::remote::{LegacySse, Remote, Streamable, Transport};
use crate::switchboard::{Observer, Switchboard};

#[derive(Clone)]
pub enum Target {
    Command(Command),
    Remote(Remote),
}

pub struct Upstream {
    target: Target,
    observer: Arc<dyn Observer>,
    capabilities: Json,
    connection: Option<Connection>,
    child: Option<Child>,
}

impl Upstream {
    /// `capabilities` are what the hub declares as a client.
    pub fn new(target: Target, capabilities: Json, observer: Arc<dyn Observer>) -> Upstream {
        Upstream { target, observer, capabilities, connection: None, child: None }
    }

    /// Starts or reaches the server. Call `stop` afterwards, also when this fails or is given up.
    pub async fn open(&mut self, opening: Opening) -> Result<(Connection, Hello), Closed> {
        match self.target.clone() {
            Target::Command(command) => match self.open_child(&command, opening).await {
                // Some old servers die of the probe.
                Err(_) if opening == Opening::Discover && self.has_closed() => {
                    self.stop().await;
                    self.open_child(&command, Opening::Initialize).await
                }
                opened => opened,
            },
            Target::Remote(remote) if remote.transport == Some(Transport::Sse) => self.open_sse(remote).await,
            Target::Remote(remote) => {
                let board = Switchboard::new(self.observer.clone());
                let link = Link::Streamable(Streamable::new(remote.clone(), board.clone()).await?);
                match self.greet(board, link, opening).await {
                    Err(first) if remote.transport.is_none() && !self.has_closed() => {
                        self.stop().await;
                        self.open_sse(remote)
                            .await
                            .map_err(|second| if second == Closed::NeedsLogin { second } else { first })
                    }
                    opened => opened,
                }
            }
        }
    }

    async fn open_child(
        &mut self,
        command: &Command,
        opening: Opening,
    ) -> Result<(Connection, Hello), Closed> {
        let board = Switchboard::new(self.observer.clone());
        let (child, link) = Child::spawn(command, board.clone())?;
        self.observer.spawned(child.pid());
        self.child = Some(child);
        self.greet(board, link, opening).await
    }

    async fn open_sse(&mut self, remote: Remote) -> Result<(Connection, Hello), Closed> {
        let board = Switchboard::new(self.observer.clone());
        let link = Link::LegacySse(LegacySse::connect(remote, board.clone()).await?);
        self.greet(board, link, Opening::Initialize).await
    }

    async fn greet(
        &mut self,
        board: Arc<Switchboard>,
        link: Link,
        opening: Opening,
    ) -> Result<(Connection, Hello), Closed> {
        let connection = self.connection.insert(Connection::new(board, link, self.capabilities.clone()));
        match handshake::greet(connection, opening).await {
            Ok(hello) => Ok((connection.clone(), hello)),
            Err(cause) => Err(self.explain(cause).await),
        }
    }

    /// Says why a request failed: how the server ended if it did, and else `cause` with the end of its stderr.
    pub async fn explain(&self, cause: String) -> Closed {
        if let Some(child) = &self.child {
            child.settle().await;
        }
        let closed = self.connection.as_ref().and_then(|connection| connection.board.closed());
        closed.unwrap_or_else(|| match &self.child {
            Some(child) => Closed::Lost(child.with_stderr(cause)),
            None => Closed::Lost(cause),
        })
    }

    fn has_closed(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::is_closed)
    }

    /// Returns once nothing of the server is left.
    pub async fn stop(&mut self) {
        let Some(connection) = &self.connection else { return };
        let was_open = !connection.is_closed();
        connection.board.close(Closed::Lost("it was stopped".into()));
        if let Some(child) = &self.child {
            child.gone().await;
        }
        if let (Link::Streamable(remote), true) = (&connection.link, was_open) {
            remote.end_session().await;
        }
        (self.connection, self.child) = (None, None);
    }
}
