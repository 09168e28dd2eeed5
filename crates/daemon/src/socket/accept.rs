//! Accepts connections, checks each one's greeting, and hands it to a session or a command.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::{sleep, timeout};
use yard_api::{Command, Error, Note};
use yard_auth::Principal;
use yard_upstream::pipe::{LineReader, Outbox};
use yard_wire::{Frame, MAX_MESSAGE_BYTES, RpcError};

use super::connection::{Close, Connection, send_note};
use super::{commands, session};
use crate::daemon::{ACCEPT_RETRY_DELAY, Daemon};
use crate::locations::real_path;
use crate::protocol::{DECLINED_MARK, Greeting, PROTOCOL, Purpose};

const GREETING_TIMEOUT: Duration = Duration::from_secs(30);

/// Serves the hub's own user and root. It never returns.
pub async fn accept(daemon: &Arc<Daemon>, listener: &UnixListener) {
    let owner = rustix::process::geteuid().as_raw();
    loop {
        match listener.accept().await {
            Ok((stream, _)) if stream.peer_cred().is_ok_and(|peer| [owner, 0].contains(&peer.uid())) => {
                daemon.connections.spawn(serve_connection(daemon.clone(), stream));
            }
            Ok(_) => {}
            Err(_) => sleep(ACCEPT_RETRY_DELAY).await,
        }
    }
}

/// Tells the clients in the listener's backlog to try the next hub. On macOS, a plain close would look to them
/// like a hub that died while it ran their command.
pub fn decline_pending(listener: UnixListener) {
    // The listener stays non-blocking, so this ends when the backlog is empty.
    let Ok(listener) = listener.into_std() else { return };
    while let Ok((mut stream, _)) = listener.accept() {
        _ = stream.write_all(&[DECLINED_MARK]);
    }
}

async fn serve_connection(daemon: Arc<Daemon>, stream: UnixStream) {
    let _client = daemon.track_client();
    let ((reader, mut writer), output) = (stream.into_split(), Outbox::default());
    let input = LineReader::new(reader, MAX_MESSAGE_BYTES);
    let mut connection = Connection { daemon, input, output: output.clone() };
    let work = async {
        let outcome = dispatch(&mut connection).await;
        if let Err(error) = &outcome {
            send_note(&output, &Note::Failed(error.clone()));
        }
        output.close();
        outcome
    };
    match tokio::join!(work, output.drain_into(&mut writer)).0 {
        Ok(Close::AtExit) => std::mem::forget(writer),
        Ok(Close::Declined) => _ = writer.write_all(&[DECLINED_MARK]).await,
        Ok(Close::Now) | Err(_) => {}
    }
}

async fn dispatch(connection: &mut Connection) -> Result<Close, Error> {
    let Connection { daemon, input, .. } = connection;
    let first_line = daemon.stopping.run_until_cancelled(timeout(GREETING_TIMEOUT, input.next())).await;
    let Greeting { config, env, cwd, purpose, .. } = match first_line {
        Some(Ok(Some(Frame::Line(line)))) => read_greeting(&line)?,
        Some(Ok(Some(Frame::TooLong { .. }))) => return Err(Error::new(RpcError::too_large())),
        Some(_) => return Ok(Close::Now),
        None => return Ok(Close::Declined),
    };
    let served = daemon.hub.config_path();
    if let Some(named) = config.filter(|named| named != served) {
        check_same_file(served.into(), named).await?;
    }
    match purpose {
        Purpose::Session { flags, resume } => {
            session::run(connection, Principal::connect(env, cwd), flags, resume).await.map(|()| Close::Now)
        }
        // Boxed, or the task of every session would be as large as this future.
        Purpose::Command(command) => {
            Box::pin(commands::run(connection, Principal::console("CLI", env, cwd), command)).await
        }
    }
}

/// Resolves links on the blocking pool, since either path may be on a hung mount.
async fn check_same_file(served: PathBuf, named: PathBuf) -> Result<(), Error> {
    let check = move || match real_path(&named) == real_path(&served) {
        true => Ok(()),
        false => Err(Error(format!(
            "the running hub serves {}, not {}. Run `mcpyard stop` first, or give this file a --data-dir of its own",
            served.display(),
            named.display()
        ))),
    };
    tokio::task::spawn_blocking(check).await.map_err(Error::new)?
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
