//! One run of a server: opening it, and stopping it.

use std::sync::Arc;

use yard_os::process::Spawner;
use yard_wire::{Json, ServerHello};

use crate::Connection;
use crate::demux::Demux;
use crate::error::Closed;
use crate::handshake::{self, Opening};
use crate::link::Link;
use crate::observer::Observer;
use crate::offer::Offers;
use crate::remote::{LegacySse, Remote, Streamable, Transport};
use crate::stdio::{Child, Command};

#[derive(Clone)]
pub enum Target {
    Command(Command),
    Remote(Remote),
}

pub struct Upstream {
    target: Target,
    observer: Arc<dyn Observer>,
    spawner: Arc<dyn Spawner>,
    capabilities: Json,
    connection: Option<Connection>,
    child: Option<Child>,
}

impl Upstream {
    /// `capabilities` are what the hub declares as a client.
    pub fn new(
        target: Target,
        capabilities: Json,
        observer: Arc<dyn Observer>,
        spawner: Arc<dyn Spawner>,
    ) -> Upstream {
        Upstream { target, observer, spawner, capabilities, connection: None, child: None }
    }

    /// Spawns or connects to the server. Call `stop` afterwards, even if this fails or is cancelled.
    pub async fn open(&mut self, opening: Opening) -> Result<(Connection, ServerHello), Closed> {
        match self.target.clone() {
            Target::Command(command) => self.open_command(&command, opening).await,
            Target::Remote(remote) if remote.transport == Some(Transport::Sse) => self.open_sse(remote).await,
            Target::Remote(remote) => self.open_streamable(remote, opening).await,
        }
    }

    async fn open_command(
        &mut self,
        command: &Command,
        mut opening: Opening,
    ) -> Result<(Connection, ServerHello), Closed> {
        let mut offers = Offers::default();
        let mut opened = self.open_child(command, opening, &mut offers).await;
        // Some legacy servers crash on `server/discover`, and others exit after rejecting an offer, so restart them.
        while opened.is_err()
            && self.has_closed()
            && (offers.take_restart_hint() || opening == Opening::Discover)
        {
            self.stop().await;
            opening = Opening::Initialize;
            opened = self.open_child(command, opening, &mut offers).await;
        }
        opened
    }

    async fn open_streamable(
        &mut self,
        remote: Remote,
        opening: Opening,
    ) -> Result<(Connection, ServerHello), Closed> {
        let demux = Demux::new(self.observer.clone());
        let transport = Streamable::new(remote.clone(), demux.clone()).await?;
        let first = match self
            .handshake(demux, Link::Streamable(transport.clone()), opening, &mut Offers::default())
            .await
        {
            Err(first) if !self.has_closed() => first,
            opened => return opened,
        };
        // A 401 on the probe or on a GET means a sign-in only if `initialize` got a 4xx that suggests another
        // transport. An outage must not ask the user to sign in.
        let is_wrong_transport = transport
            .http
            .handshake_status()
            .is_some_and(|status| status.is_client_error() && !matches!(status.as_u16(), 401 | 408 | 429));
        if is_wrong_transport && transport.was_asked_for_login() {
            return Err(Closed::NeedsLogin);
        }
        if remote.transport.is_some() {
            return Err(first);
        }
        self.stop().await;
        match self.open_sse(remote).await {
            Err(Closed::NeedsLogin) if is_wrong_transport => Err(Closed::NeedsLogin),
            Err(_) => {
                // Clears the SSE attempt, or `explain` would report its cause instead of the first one.
                self.stop().await;
                Err(first)
            }
            opened => opened,
        }
    }

    async fn open_child(
        &mut self,
        command: &Command,
        opening: Opening,
        offers: &mut Offers,
    ) -> Result<(Connection, ServerHello), Closed> {
        let demux = Demux::new(self.observer.clone());
        let (child, input) = Child::spawn(&*self.spawner, command, demux.clone()).await?;
        self.observer.spawned(child.pid());
        self.child = Some(child);
        self.handshake(demux, Link::Pipe(input), opening, offers).await
    }

    async fn open_sse(&mut self, remote: Remote) -> Result<(Connection, ServerHello), Closed> {
        let demux = Demux::new(self.observer.clone());
        let link = Link::LegacySse(LegacySse::connect(remote, demux.clone()).await?);
        self.handshake(demux, link, Opening::Initialize, &mut Offers::default()).await
    }

    async fn handshake(
        &mut self,
        demux: Arc<Demux>,
        link: Link,
        opening: Opening,
        offers: &mut Offers,
    ) -> Result<(Connection, ServerHello), Closed> {
        let connection = self.connection.insert(Connection::new(demux, link, self.capabilities.clone()));
        match handshake::perform(connection, opening, offers).await {
            Ok(hello) => Ok((connection.clone(), hello)),
            Err(cause) => Err(self.explain(cause).await),
        }
    }

    /// Says why a request failed: how the server ended if it did, and else `cause` with the end of its stderr.
    pub async fn explain(&self, cause: String) -> Closed {
        if let Some(child) = &self.child {
            child.wait_if_dying().await;
        }
        let closed = self.connection.as_ref().and_then(Connection::close_cause);
        closed.unwrap_or_else(|| match &self.child {
            Some(child) => Closed::lost(child.with_stderr(cause)),
            None => Closed::lost(cause),
        })
    }

    fn has_closed(&self) -> bool {
        self.connection.as_ref().is_some_and(Connection::is_closed)
    }

    /// Ends the connection, and returns once the processes are gone or the HTTP session is deleted.
    pub async fn stop(&mut self) {
        let Some(connection) = &self.connection else { return };
        let was_open = !connection.is_closed();
        if connection.drain_cause().is_none() {
            connection.demux.close(Closed::lost("it was stopped"));
        }
        if let Some(child) = &self.child {
            child.until_gone().await;
        }
        if let (Link::Streamable(remote), true) = (&connection.link, was_open) {
            remote.end_session().await;
        }
        (self.connection, self.child) = (None, None);
    }
}
