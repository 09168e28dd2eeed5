//! `connect`: carries lines between a client's stdio and the hub's socket.
//!
//! Dozens of these run all day, so it has no runtime and knows nothing of MCP but request ids. It outlives
//! any hub, because clients do not restart a stdio server.

mod batches;
mod ledger;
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
use ledger::Ledger;
use lines::Lines;

/// How long answers are awaited after the client has closed its side.
const LAST_ANSWERS: Duration = Duration::from_secs(3);
const MOST_GREETINGS: u8 = 10;
const FIRST_REQUEST: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
const READER_STACK_BYTES: usize = 256 << 10;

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
    ledger: Ledger,
    batches: Batches,
    resume: Option<Json>,
}

pub fn run(mut locations: Locations, flags: SessionFlags) -> Result<()> {
    // A client must never get another file's servers in place of the user's own.
    locations.is_config_named |= locations.config.exists();
    // Unlike std's own handles, these have no buffer.
    let stdout = Mutex::new(io::stdout().as_fd().try_clone_to_owned()?.into());
    let mut input = Lines::from_client(io::stdin().as_fd().try_clone_to_owned()?);
    let proxy =
        Arc::new(Proxy { locations, flags, state: Mutex::default(), answered: Condvar::new(), stdout });
    if let Err(error) = proxy.connect() {
        proxy.refuse_first_request(&mut input, &error);
        return Err(error);
    }
    let mut pending = Pieces::default();
    while let Some(frames) = input.read() {
        frames.for_each(|frame| proxy.take(frame, &mut pending));
        proxy.send(&mut pending);
    }
    proxy.answered.wait_while_for(
        &mut proxy.state.lock(),
        |state| state.ledger.awaits_answers(),
        LAST_ANSWERS,
    );
    // An answer that is on its way out is not cut short.
    std::mem::forget(proxy.stdout.try_lock_for(LAST_ANSWERS));
    Ok(())
}

impl Proxy {
    /// The next hub may be asked even if the last one read the greeting, as that has no effect. A refusal stands.
    fn greet(&self, tries_left: u8) -> Result<HubClient> {
        let mut line = HubClient::open(&self.locations)?;
        let purpose =
            Purpose::Session { flags: self.flags.clone(), resume: self.state.lock().resume.clone() };
        match line.greet(purpose).and_then(|()| line.answer::<()>(&mut |_| {})) {
            Err(error) if tries_left > 1 && !error.is::<yard_api::Error>() => self.greet(tries_left - 1),
            outcome => outcome.map(|()| line),
        }
    }

    fn connect(self: &Arc<Self>) -> Result<()> {
        let line = self.greet(MOST_GREETINGS)?;
        let hub = Arc::new(line.reader.get_ref().try_clone()?);
        let standing = {
            let mut state = self.state.lock();
            state.hub = Some(hub.clone());
            state.ledger.standing_requests()
        };
        let proxy = self.clone();
        std::thread::Builder::new()
            .stack_size(READER_STACK_BYTES)
            .spawn(move || proxy.relay(Lines::from_hub(line.reader)))?;
        _ = (&*hub).write_all(&standing);
        Ok(())
    }

    /// Adds a client's line to `pending`, or answers it if no hub can be had.
    fn take(self: &Arc<Self>, frame: Frame, pending: &mut Pieces) {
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
            return members.into_iter().for_each(|member| self.take(Frame::Line(member), pending));
        }
        let mut state = self.state.lock();
        if state.hub.is_none() {
            // What is in there was meant for the hub that is gone, and has been answered.
            pending.clear();
            match message {
                Ok(Message::Request { ref id, .. }) => {
                    drop(state);
                    if let Err(error) = self.connect() {
                        return self.fail(id.clone(), unreachable_hub(&error));
                    }
                    return self.take(Frame::Line(line), pending);
                }
                Ok(message) => return state.ledger.sent(&message, &line),
                Err(malformed) => {
                    drop(state);
                    return self.fail(malformed.id.unwrap_or(Json::NULL), malformed.error);
                }
            }
        }
        if let Ok(message) = &message {
            state.ledger.sent(message, &line);
        }
        pending.share(&line);
        pending.put(b"\n");
    }

    fn send(&self, pending: &mut Pieces) {
        let hub = self.state.lock().hub.clone();
        // A failure shows on the reading side too, which answers what is open.
        _ = hub.map(|hub| lines::write_all(&*hub, pending));
        pending.clear();
    }

    fn relay(&self, mut lines: Lines) {
        let mut pending = Pieces::default();
        while let Some(frames) = lines.read() {
            let stdout = self.stdout.lock();
            let mut state = self.state.lock();
            for frame in frames {
                let Frame::Line(line) = frame else { continue };
                if let [RESUME_MARK, resume @ ..] = &line[..] {
                    state.resume = serde_json::from_slice(resume).ok();
                } else if state.ledger.received(&line)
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
            state.ledger.take_open()
        };
        for id in open {
            let cause = "The mcpyard hub stopped during this request, which may or may not have taken effect. \
                         The next request starts it again.";
            self.fail(id, RpcError::internal(cause));
        }
        self.answered.notify_one();
    }

    /// Clients show an error that answers their request, and seldom stderr.
    fn refuse_first_request(&self, input: &mut Lines, error: &anyhow::Error) {
        let stdin = io::stdin();
        let has_input = || poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&FIRST_REQUEST)) == Ok(1);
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
