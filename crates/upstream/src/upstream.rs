//! One run of a server: opening it, and stopping it.

use std::sync::Arc;

use yard_os::process::Spawner;
use yard_wire::{Json, ServerHello};

use crate::Connection;
use crate::demux::{Demux, Observer};
use crate::handshake::{self, Opening};
use crate::link::{Closed, Link};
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

    /// Starts or reaches the server. Call `stop` afterwards, also when this fails or is given up.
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
        // Some old servers die of the probe, and others exit once they have refused an offer.
        while opened.is_err() && self.has_closed() && (offers.may_do_better() || opening == Opening::Discover)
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
            .greet(demux, Link::Streamable(transport.clone()), opening, &mut Offers::default())
            .await
        {
            Err(first) if !self.has_closed() => first,
            opened => return opened,
        };
        // A 401 on the probe or on a GET counts only if `initialize` has no place here, and not during an outage.
        let is_elsewhere = transport
            .http
            .greeting_status()
            .is_some_and(|status| status.is_client_error() && !matches!(status.as_u16(), 401 | 408 | 429));
        if is_elsewhere && transport.was_asked_for_login() {
            return Err(Closed::NeedsLogin);
        }
        if remote.transport.is_some() {
            return Err(first);
        }
        self.stop().await;
        match self.open_sse(remote).await {
            Err(Closed::NeedsLogin) if is_elsewhere => Err(Closed::NeedsLogin),
            Err(_) => {
                // Or `explain` would give the second attempt's cause.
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
        let (child, link) = Child::spawn(&*self.spawner, command, demux.clone()).await?;
        self.observer.spawned(child.pid());
        self.child = Some(child);
        self.greet(demux, link, opening, offers).await
    }

    async fn open_sse(&mut self, remote: Remote) -> Result<(Connection, ServerHello), Closed> {
        let demux = Demux::new(self.observer.clone());
        let link = Link::LegacySse(LegacySse::connect(remote, demux.clone()).await?);
        self.greet(demux, link, Opening::Initialize, &mut Offers::default()).await
    }

    async fn greet(
        &mut self,
        demux: Arc<Demux>,
        link: Link,
        opening: Opening,
        offers: &mut Offers,
    ) -> Result<(Connection, ServerHello), Closed> {
        let connection = self.connection.insert(Connection::new(demux, link, self.capabilities.clone()));
        match handshake::greet(connection, opening, offers).await {
            Ok(hello) => Ok((connection.clone(), hello)),
            Err(cause) => Err(self.explain(cause).await),
        }
    }

    /// Says why a request failed: how the server ended if it did, and else `cause` with the end of its stderr.
    pub async fn explain(&self, cause: String) -> Closed {
        if let Some(child) = &self.child {
            child.settle().await;
        }
        let closed = self.connection.as_ref().and_then(Connection::close_cause);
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
        if connection.retired().is_none() {
            connection.demux.close(Closed::Lost("it was stopped".into()));
        }
        if let Some(child) = &self.child {
            child.gone().await;
        }
        if let (Link::Streamable(remote), true) = (&connection.link, was_open) {
            remote.end_session().await;
        }
        (self.connection, self.child) = (None, None);
    }
}
