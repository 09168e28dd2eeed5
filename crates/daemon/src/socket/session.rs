//! An MCP session on the socket, with a stdio proxy at the other end.

use std::sync::{Arc, Once};

use tokio_util::task::TaskTracker;
use yard_api::{Error, Note};
use yard_auth::{Policy, Principal};
use yard_gateway::{Endpoint, Exchange, Incoming, Session};
use yard_upstream::pipe::Outbox;
use yard_wire::{Frame, Json, Message, RpcError, Sink};

use super::connection::{Connection, send_note};
use crate::backpressure::{
    self, ByteBudget, DROP_NOTIFICATIONS_BYTES, MAX_CLIENT_BYTES, PAUSE_READING_BYTES, Reservation, Verdict,
};
use crate::daemon::Daemon;
use crate::protocol::{RESUME_MARK, SessionFlags};
use crate::session_guard::SessionGuard;

struct SocketSession {
    daemon: Arc<Daemon>,
    session: Arc<Session>,
    output: Outbox,
    requests: ByteBudget,
    exchanges: TaskTracker,
    feed_opened: Once,
}

pub(super) async fn run(
    connection: &mut Connection,
    client: Principal,
    flags: SessionFlags,
    resume: Option<Json>,
) -> Result<(), Error> {
    let (daemon, hub) = (connection.daemon.clone(), connection.daemon.hub.clone());
    let client = Arc::new(client);
    hub.follow_files().await;
    // A resumed session is not refused for a server that has been removed since, so it keeps its other servers.
    for name in flags.server.iter().chain(flags.servers.iter().flatten()).filter(|_| resume.is_none()) {
        hub.check_server(name, &client, flags.server.is_some()).await?;
    }
    let scope =
        Policy { servers: flags.servers, admin: flags.admin, search: flags.search, ..Policy::default() };
    let (endpoint, resume) =
        (flags.server.map_or(Endpoint::Merged, Endpoint::Single), resume.and_then(|resume| resume.read()));
    let session = SessionGuard::open(&hub, client, endpoint, scope, resume);
    send_note(&connection.output, &Note::Answer(Json::NULL));
    let state = Arc::new(SocketSession {
        daemon,
        session: session.clone(),
        output: connection.output.clone(),
        requests: ByteBudget::default(),
        exchanges: TaskTracker::new(),
        feed_opened: Once::new(),
    });
    let SocketSession { daemon, exchanges, .. } = &*state;
    state.open_feed();
    let reading = async {
        while let Some(frame) = connection.input.next().await {
            state.receive(frame);
            state.output.until_unread_is_below(PAUSE_READING_BYTES).await;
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

impl SocketSession {
    fn receive(self: &Arc<Self>, frame: Frame) {
        let message = match frame {
            Frame::Line(line) => Message::parse_from_client(line),
            Frame::TooLong { head, tail } => Err(yard_wire::Malformed {
                id: Frame::id_at_edge(&head, &tail),
                error: RpcError::too_large(),
            }),
        };
        message.iter().for_each(|message| self.session.trace_received(message));
        let reservation = self.requests.reserve(message.as_ref().map_or(0, Message::size));
        match message {
            Ok(Message::Request { id, .. }) if self.daemon.stopping.is_cancelled() => {
                let error = RpcError::internal(
                    "The mcpyard hub is stopping, and did not take this request. Send it again.",
                );
                self.send(Message::Response { id, outcome: Err(error) });
            }
            Ok(Message::Request { id, method, params }) => {
                match (Incoming::new(id.clone(), method, params), reservation) {
                    (Ok(incoming), Some(reservation)) => {
                        self.spawn_delivery(self.session.answer(incoming), reservation)
                    }
                    (Ok(_), None) => self.send(Message::Response {
                        id,
                        outcome: Err(RpcError::internal(backpressure::too_much_open())),
                    }),
                    (Err(error), _) => self.send(Message::Response { id, outcome: Err(error) }),
                }
            }
            Ok(other) => self.session.receive(other),
            Err(malformed) => self.send(malformed.into_response()),
        }
    }

    fn send(&self, message: Message) {
        self.send_within(None, message);
    }

    /// Never waits, so that a slow client holds up no server. `request` is the one that the message belongs to.
    fn send_within(&self, request: Option<&Json>, message: Message) {
        // The outbox counts its unread bytes itself, so the reservation has nothing to hold.
        let reserve = |bytes| (self.output.unread() + bytes <= MAX_CLIENT_BYTES).then(Reservation::default);
        let (message, max_queued) = match backpressure::admit(message, reserve) {
            Verdict::Send(message, _) => (message, usize::MAX),
            Verdict::SendUnlessBehind(message) => (message, DROP_NOTIFICATIONS_BYTES),
            Verdict::Reject(response) => return self.session.receive(response),
        };
        if self.output.try_push(max_queued, |out| message.write(out)).is_ok() {
            self.session.trace_sent(&message, request);
        }
    }

    /// Starts the stream of notifications that belong to no request. Only a client that has sent `initialize` has one.
    fn open_feed(self: &Arc<Self>) {
        if self.session.profile().is_some() {
            self.feed_opened.call_once(|| self.spawn_delivery(self.session.feed(), Reservation::default()));
        }
    }

    /// Sends the messages of `exchange` from a task, which keeps the reservation for its request.
    fn spawn_delivery(self: &Arc<Self>, mut exchange: Exchange, reservation: Reservation) {
        let this = self.clone();
        self.exchanges.spawn(async move {
            let _reservation = reservation;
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
            // The state goes first, so that the proxy has it before its client sees the message.
            if self.session.take_resume_changed() {
                let resume = Json::of(&self.session.resume());
                _ = self.output.try_push(usize::MAX, |out| {
                    out.text().extend([RESUME_MARK].iter().chain(resume.bytes()))
                });
            }
            self.send_within(Some(exchange.id()), message);
        }
    }
}
