//! The hub's side of the socket: greetings, and who may stay.

mod commands;
mod session;

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::net::unix::OwnedReadHalf;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};
use yard_api::{Command, Error, Note};
use yard_upstream::pipe::{LineReader, Outbox};
use yard_wire::{Frame, MAX_MESSAGE_BYTES, Sink};

use crate::daemon::Daemon;
use crate::locations::real_path;
use crate::protocol::{Greeting, PROTOCOL, Purpose};

const GREETING_PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Caller {
    pub daemon: Arc<Daemon>,
    pub input: LineReader<OwnedReadHalf>,
    pub output: Outbox,
}

pub async fn accept(daemon: Arc<Daemon>, listener: UnixListener) {
    let owner = rustix::process::geteuid().as_raw();
    while let Some(accepted) = daemon.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| [owner, 0].contains(&peer.uid())) => {
                daemon.connections.spawn(attend(daemon.clone(), stream));
            }
            Ok(_) => {}
            // Most likely no descriptor is left, and trying again at once would spin.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn attend(daemon: Arc<Daemon>, stream: UnixStream) {
    let _client = daemon.track_client();
    let (input, mut sink) = stream.into_split();
    let output = Outbox::default();
    let mut caller =
        Caller { daemon, input: LineReader::new(input, MAX_MESSAGE_BYTES), output: output.clone() };
    let work = async {
        let outcome = caller.serve().await;
        if let Err(error) = &outcome {
            tell(&output, &Note::Failed(error.clone()));
        }
        output.close();
        outcome
    };
    if let (Ok(Farewell::AtExit), _) = tokio::join!(work, output.drain_into(&mut sink)) {
        std::mem::forget(sink);
    }
}

/// When the hub closes a connection.
pub(super) enum Farewell {
    Now,
    /// Its end tells `stop` that the hub's process is gone.
    AtExit,
}

pub(super) fn tell(output: &Outbox, note: &Note) {
    _ = output
        .try_push(MAX_MESSAGE_BYTES, |out| serde_json::to_writer(out.text(), note).expect("plain data"));
}

impl Caller {
    async fn serve(&mut self) -> Result<Farewell, Error> {
        let first_line =
            self.daemon.stopping.run_until_cancelled(timeout(GREETING_PATIENCE, self.input.next())).await;
        let greeting = match first_line {
            Some(Ok(Some(Frame::Line(line)))) => read_greeting(&line)?,
            Some(Ok(Some(Frame::TooLong { .. }))) => {
                return Err(Error::new(yard_wire::RpcError::too_large()));
            }
            _ => return Ok(Farewell::Now),
        };
        let Greeting { config, env, cwd, purpose, .. } = greeting;
        let own = self.daemon.hub.config_path();
        if let Some(named) = config.filter(|named| real_path(named) != real_path(own)) {
            return Err(Error(format!(
                "the running hub serves {}, not {}. Run `mcpyard stop` first, or give this file a --data-dir of its own",
                own.display(),
                named.display()
            )));
        }
        match purpose {
            Purpose::Session { flags, resume } => {
                session::run(self, yard_hub::Client::connect(env, cwd), flags, resume)
                    .await
                    .map(|()| Farewell::Now)
            }
            Purpose::Command(command) => {
                Box::pin(commands::run(self, yard_hub::Client::console("CLI", env, cwd), command)).await
            }
        }
    }
}

fn read_greeting(line: &[u8]) -> Result<Greeting, Error> {
    #[derive(Deserialize)]
    struct Sender {
        version: String,
    }
    // `stop` is the way out of a mismatch, so any version may ask for it.
    let is_understood = |greeting: &Greeting| {
        greeting.protocol == PROTOCOL || matches!(greeting.purpose, Purpose::Command(Command::Stop { .. }))
    };
    serde_json::from_slice::<Greeting>(line).ok().filter(is_understood).ok_or_else(|| {
        let theirs = serde_json::from_slice::<Sender>(line).map_or("another version".into(), |sender| sender.version);
        Error(format!(
            "the running hub is mcpyard {}, and this is {theirs:.40}. If the hub is the older, run `mcpyard stop`; \
             otherwise restart this client",
            env!("CARGO_PKG_VERSION")
        ))
    })
}
