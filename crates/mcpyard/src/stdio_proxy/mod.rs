//! `connect`: a proxy between a client's stdio and the hub's socket.
//!
//! Dozens of proxies run all day, so each has no async runtime, and tracks little more than request ids. When the
//! hub stops, the proxy resumes its session with the next one, because clients do not restart a stdio server.

mod batches;
mod in_flight;
mod lines;

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::{Buf, Bytes};
use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use yard_daemon::client::HubClient;
use yard_daemon::locations::Locations;
use yard_daemon::protocol::{Purpose, RESUME_MARK, SessionFlags};
use yard_wire::{Frame, Json, Message, Pieces, RpcError, Sink};

use batches::Batches;
use in_flight::InFlight;
use lines::LineReader;

/// How long to wait for open requests after the client has closed stdin.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_GREETINGS: u8 = 10;
/// How long to wait for a request to answer with the error, when no hub can be reached at the start.
const FIRST_REQUEST_TIMEOUT: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

struct Proxy {
    locations: Locations,
    flags: SessionFlags,
    state: Mutex<State>,
    answered: Condvar,
    stdout: Mutex<std::fs::File>,
}

#[derive(Default)]
struct State {
    hub: Option<Arc<UnixStream>>,
    in_flight: InFlight,
    batches: Batches,
    /// The session's latest state from the hub, with which the next hub resumes it.
    resume: Option<Json>,
}

pub fn run(mut locations: Locations, flags: SessionFlags) -> Result<()> {
    // A client must never get another file's servers in place of the user's own.
    locations.is_config_named |= locations.config.exists();
    // Duplicating the descriptors bypasses std's buffering.
    let stdout = Mutex::new(io::stdout().as_fd().try_clone_to_owned()?.into());
    let mut input = LineReader::from_client(io::stdin().as_fd().try_clone_to_owned()?);
    let proxy =
        Arc::new(Proxy { locations, flags, state: Mutex::default(), answered: Condvar::new(), stdout });
    if let Err(error) = proxy.connect() {
        proxy.refuse_first_request(&mut input, &error);
        return Err(error);
    }
    let mut pending = Pieces::default();
    while let Some(frames) = input.read() {
        frames.for_each(|frame| proxy.forward(frame, &mut pending));
        proxy.send(&mut pending);
    }
    proxy.answered.wait_while_for(
        &mut proxy.state.lock(),
        |state| state.in_flight.has_open_requests(),
        DRAIN_TIMEOUT,
    );
    // Let a response that is being written finish, and keep another from starting before the exit.
    std::mem::forget(proxy.stdout.try_lock_for(DRAIN_TIMEOUT));
    Ok(())
}

impl Proxy {
    /// Opens the session. Any failure but the hub's own refusal is retried, which is safe as this greeting runs nothing.
    fn greet(&self, tries_left: u8) -> Result<HubClient> {
        let mut client = HubClient::open(&self.locations)?;
        let purpose =
            Purpose::Session { flags: self.flags.clone(), resume: self.state.lock().resume.clone() };
        match client.greet(purpose).and_then(|()| client.answer::<()>(&mut |_| {})) {
            Err(error) if tries_left > 1 && !error.is::<yard_api::Error>() => self.greet(tries_left - 1),
            outcome => outcome.map(|()| client),
        }
    }

    fn connect(self: &Arc<Self>) -> Result<()> {
        let client = self.greet(MAX_GREETINGS)?;
        let hub = Arc::new(client.reader.get_ref().try_clone()?);
        let subscriptions = {
            let mut state = self.state.lock();
            state.hub = Some(hub.clone());
            state.in_flight.replay_subscriptions()
        };
        let proxy = self.clone();
        std::thread::Builder::new().spawn(move || proxy.relay(LineReader::from_hub(client.reader)))?;
        _ = (&*hub).write_all(&subscriptions);
        Ok(())
    }

    /// Adds a client's line to `pending`, or answers it with an error if no hub can be reached.
    fn forward(self: &Arc<Self>, frame: Frame, pending: &mut Pieces) {
        let line = match frame {
            Frame::Line(line) => line,
            Frame::TooLong { head, tail } => {
                return self
                    .fail(Frame::id_at_edge(&head, &tail).unwrap_or(Json::NULL), RpcError::too_large());
            }
        };
        let message = Message::parse(line.clone());
        let (members, reply) = match &message {
            Ok(message) => (None, self.state.lock().batches.sent(message)),
            Err(_) => self
                .state
                .lock()
                .batches
                .begin(&line)
                .map_or((None, None), |(members, reply)| (Some(members), reply)),
        };
        self.write(reply);
        if let Some(members) = members {
            return members.into_iter().for_each(|member| self.forward(Frame::Line(member), pending));
        }
        let mut state = self.state.lock();
        if state.hub.is_none() {
            // The pending lines were for the hub that stopped, and their requests have been failed already.
            pending.clear();
            match message {
                Ok(Message::Request { ref id, .. }) => {
                    drop(state);
                    if let Err(error) = self.connect() {
                        return self.fail(id.clone(), unreachable_hub(&error));
                    }
                    return self.forward(Frame::Line(line), pending);
                }
                Ok(message) => return state.in_flight.sent(&message, &line),
                Err(malformed) => {
                    drop(state);
                    return self.fail(malformed.id.unwrap_or(Json::NULL), malformed.error);
                }
            }
        }
        if let Ok(message) = &message {
            state.in_flight.sent(message, &line);
        }
        pending.share(&line);
        pending.put(b"\n");
    }

    fn send(&self, pending: &mut Pieces) {
        let hub = self.state.lock().hub.clone();
        // If the write fails, `relay` sees the end of input and fails the open requests.
        _ = hub.map(|hub| lines::write_all(&*hub, pending));
        pending.clear();
    }

    /// Copies the hub's lines to stdout until the hub disconnects, and then fails the open requests.
    fn relay(&self, mut lines: LineReader) {
        let mut pending = Pieces::default();
        while let Some(frames) = lines.read() {
            let stdout = self.stdout.lock();
            let mut state = self.state.lock();
            for frame in frames {
                let Frame::Line(line) = frame else { continue };
                if let [RESUME_MARK, resume @ ..] = &line[..] {
                    state.resume = serde_json::from_slice(resume).ok();
                } else if state.in_flight.received(&line)
                    && let Some(line) = state.batches.collect(line)
                {
                    pending.share(&line);
                    pending.put(b"\n");
                }
            }
            drop(state);
            self.answered.notify_one();
            write_or_exit(&stdout, &mut pending);
            pending.clear();
        }
        let open = {
            let mut state = self.state.lock();
            state.hub = None;
            state.in_flight.take_open()
        };
        for id in open {
            let cause = "The mcpyard hub stopped during this request, which may or may not have taken effect. \
                         The next request starts it again.";
            self.fail(id, RpcError::internal(cause));
        }
        self.answered.notify_one();
    }

    /// Reports a failure to start as the response to the first request, since clients seldom show stderr.
    fn refuse_first_request(&self, input: &mut LineReader, error: &anyhow::Error) {
        let stdin = io::stdin();
        let has_input =
            || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&FIRST_REQUEST_TIMEOUT)) == Ok(1);
        if !stdin.is_terminal() && has_input() {
            for frame in input.read().into_iter().flatten() {
                if let Frame::Line(line) = frame
                    && let Ok(Message::Request { id, .. }) = Message::parse(line)
                {
                    self.fail(id, unreachable_hub(error));
                }
            }
        }
    }

    fn fail(&self, id: Json, error: RpcError) {
        let line = Message::Response { id, outcome: Err(error) }.to_bytes();
        let line = self.state.lock().batches.collect(line);
        self.write(line);
    }

    fn write(&self, line: Option<Bytes>) {
        if let Some(line) = line {
            write_or_exit(&self.stdout.lock(), &mut line.chain(&b"\n"[..]));
        }
    }
}

fn unreachable_hub(error: &anyhow::Error) -> RpcError {
    RpcError::internal(format!("mcpyard: {error:#}"))
}

fn write_or_exit(stdout: &std::fs::File, bytes: &mut impl Buf) {
    if lines::write_all(stdout, bytes).is_err() {
        std::process::exit(0);
    }
}
