//! The hub's side of a `connect` session.

use std::sync::{Arc, Once};

use tokio_util::task::TaskTracker;
use yard_api::{Error, Note};
use yard_hub::{Client, Endpoint, Exchange, Incoming, Session};
use yard_keys::Scope;
use yard_upstream::pipe::Outbox;
use yard_wire::{Frame, Json, Message, RpcError, Sink};

use super::{Caller, tell};
use crate::budget::{self, BEHIND_BYTES, ByteBudget, CLIENT_BYTES, Reservation, SMALL_BYTES};
use crate::daemon::Daemon;
use crate::protocol::{RESUME_MARK, SessionFlags};
use crate::session_guard::SessionGuard;

/// No further request is read while a client has this much left to read.
const PAUSE_BYTES: usize = 64 << 20;

struct Conversation {
    daemon: Arc<Daemon>,
    session: Arc<Session>,
    output: Outbox,
    requests: ByteBudget,
    exchanges: TaskTracker,
    has_feed: Once,
}

pub(super) async fn run(
    caller: &mut Caller,
    client: Client,
    flags: SessionFlags,
    resume: Option<Json>,
) -> Result<(), Error> {
    let (daemon, hub) = (caller.daemon.clone(), caller.daemon.hub.clone());
    hub.follow_files();
    let mut named = flags.server.iter().chain(flags.servers.iter().flatten());
    // A session that goes on from an earlier hub keeps its other servers.
    if let Some(name) = named.find(|name| resume.is_none() && !hub.has_server(name)) {
        return Err(Error(format!("{} has no server named {name:.100}", hub.config_path().display())));
    }
    if let Some(name) =
        flags.server.as_ref().filter(|name| resume.is_none() && !hub.has_server_for(name, &client))
    {
        let file = hub.config_path().display();
        return Err(Error(format!(
            "{name} belongs to another project. Add this folder to its `projects` in {file}"
        )));
    }
    let scope =
        Scope { servers: flags.servers, admin: flags.admin, search: flags.search, ..Scope::default() };
    let session = hub.open_session(client, flags.server.map_or(Endpoint::Merged, Endpoint::Single), scope);
    let _open = SessionGuard(session.clone());
    tell(&caller.output, &Note::Answer(Json::NULL));
    let conversation = Arc::new(Conversation {
        daemon,
        session,
        output: caller.output.clone(),
        requests: ByteBudget::default(),
        exchanges: TaskTracker::new(),
        has_feed: Once::new(),
    });
    let Conversation { daemon, session, exchanges, .. } = &*conversation;
    if let Some(resume) = resume.and_then(|resume| resume.read()) {
        session.go_on_from(resume);
    }
    conversation.open_feed();
    let reading = async {
        while let Some(frame) = caller.input.next().await {
            conversation.take(frame);
            conversation.output.until_unread_is_below(PAUSE_BYTES).await;
        }
    };
    let finishing = async {
        daemon.stopping.cancelled().await;
        exchanges.close();
        exchanges.wait().await;
    };
    tokio::select! { () = reading => {}, () = finishing => {} }

    Ok(())
}

impl Conversation {
    fn take(self: &Arc<Self>, frame: Frame) {
        let message = match frame {
            Frame::Line(line) => Message::parse_from_client(line),
            Frame::TooLong { head, tail } => Err(yard_wire::Malformed {
                id: Frame::id_at_edge(&head, &tail),
                error: RpcError::too_large(),
            }),
        };
        let held = self.requests.hold(message.as_ref().map_or(0, Message::size));
        match message {
            Ok(Message::Request { id, .. }) if self.daemon.stopping.is_cancelled() => {
                let error = RpcError::internal(
                    "The mcpyard hub is stopping, and did not take this request. Send it again.",
                );
                self.push(&Message::Response { id, outcome: Err(error) });
            }
            Ok(Message::Request { id, method, params }) => {
                match (Incoming::new(id.clone(), method, params), held) {
                    (Ok(incoming), Some(held)) => self.carry(self.session.answer(incoming), held),
                    (Ok(_), None) => self.push(&Message::Response {
                        id,
                        outcome: Err(RpcError::internal(budget::too_much_open())),
                    }),
                    (Err(error), _) => self.push(&Message::Response { id, outcome: Err(error) }),
                }
            }
            Ok(other) => self.session.hear(other),
            Err(malformed) => self.push(&malformed.into_response()),
        }
    }

    /// Never waits, so that a slow client holds up no server.
    fn push(&self, message: &Message) {
        let is_over = |limit| self.output.unread() + message.size() > limit;
        let queue = |message: &Message, limit| _ = self.output.try_push(limit, |out| message.write(out));
        match message {
            Message::Notification { .. } => queue(message, BEHIND_BYTES),
            Message::Request { id, .. } if is_over(CLIENT_BYTES) => {
                let outcome = Err(RpcError::internal("The client is not reading."));
                self.session.hear(Message::Response { id: id.clone(), outcome });
            }
            Message::Response { id, .. } if message.size() > SMALL_BYTES && is_over(CLIENT_BYTES) => {
                queue(&budget::too_much_unread(id), usize::MAX);
            }
            _ => queue(message, usize::MAX),
        }
    }

    /// Only a client of the older era has one, from its `initialize` on.
    fn open_feed(self: &Arc<Self>) {
        if self.session.profile().is_some() {
            self.has_feed.call_once(|| self.carry(self.session.feed(), Reservation::default()));
        }
    }

    fn carry(self: &Arc<Self>, mut exchange: Exchange, held: Reservation) {
        let this = self.clone();
        self.exchanges.spawn(async move {
            let _held = held;
            match exchange.is_standing() {
                true => _ = this.daemon.stopping.run_until_cancelled(this.deliver(&mut exchange)).await,
                false => this.deliver(&mut exchange).await,
            }
            if exchange.method() == "initialize" {
                this.open_feed();
            }
        });
    }

    async fn deliver(&self, exchange: &mut Exchange) {
        while let Some(message) = exchange.next().await {
            if self.session.take_news() {
                let resume = Json::of(&self.session.resume());
                _ = self.output.try_push(usize::MAX, |out| {
                    out.text().extend([RESUME_MARK].iter().chain(resume.bytes()))
                });
            }
            self.push(&message);
        }
    }
}
