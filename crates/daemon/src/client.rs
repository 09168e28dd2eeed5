//! The client of the hub's socket. Its calls block, so it needs no async runtime.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use yard_api::{Command, Note};

use crate::locations::{Locations, UNUSABLE_DATA_DIR};
use crate::on_demand;
use crate::protocol::{self, DECLINED_MARK, Greeting, PROTOCOL, Purpose};

const UNREADABLE: &str = "the running hub is of another version. Run `mcpyard stop`, and try again";
const MAX_GREETINGS: u8 = 3;
const HUB_GONE: &str = "the hub stopped before it answered. Try again";
/// How long to retry a refused connection. macOS refuses one while 128 wait to be accepted, where Linux blocks.
const BACKLOG_TIMEOUT: Duration = Duration::from_secs(if cfg!(target_os = "macos") { 10 } else { 0 });
const BACKLOG_RETRY_DELAY: Duration = Duration::from_millis(20);

/// Runs one command, on a hub that is started if there is none.
pub fn ask<T: DeserializeOwned>(locations: &Locations, command: Command) -> Result<T> {
    HubClient::open(locations)?.ask(command, &mut |_| {})
}

/// One connection, good for one command or one session.
pub struct HubClient {
    pub reader: BufReader<UnixStream>,
    locations: Locations,
    cwd: Option<PathBuf>,
    /// Whether to find or start another hub if this one is stopping.
    may_reconnect: bool,
}

impl HubClient {
    /// Starts a hub if there is none.
    pub fn open(locations: &Locations) -> Result<HubClient> {
        let client =
            HubClient::to_running_hub(locations)?.map_or_else(|| HubClient::to_new_hub(locations), Ok)?;
        Ok(HubClient { may_reconnect: true, ..client })
    }

    fn to_new_hub(locations: &Locations) -> Result<HubClient> {
        // When many callers race, one starts the hub and the others find it running.
        let _start_lock = yard_os::fs::lock(&locations.start_lock()?).context(UNUSABLE_DATA_DIR)?;
        if let Some(client) = HubClient::to_running_hub(locations)? {
            return Ok(client);
        }
        if crate::replica::variable(yard_cluster::DATABASE_VARIABLE).is_some() {
            anyhow::bail!(
                "no replica runs with {} as its data directory. Run this where one does, or start `mcpyard serve`",
                locations.data_dir.display()
            );
        }
        let stderr = on_demand::spawn_hub(locations)?;
        HubClient::to_running_hub(locations)?.with_context(|| {
            format!("the hub did not start: {}", stderr.trim().trim_start_matches("error: "))
        })
    }

    /// Connects to the running hub, even if it serves another server file than `locations` names.
    pub fn to_any_running_hub(locations: &Locations) -> Result<Option<HubClient>> {
        HubClient::to_running_hub(&Locations { is_config_named: false, ..locations.clone() })
    }

    pub fn to_running_hub(locations: &Locations) -> Result<Option<HubClient>> {
        for socket in locations.possible_sockets() {
            let socket = socket?;
            match connect(&socket, locations, BACKLOG_TIMEOUT) {
                Ok(stream) => {
                    return Ok(Some(HubClient {
                        reader: BufReader::new(stream),
                        locations: locations.clone(),
                        cwd: std::env::current_dir().ok(),
                        may_reconnect: false,
                    }));
                }
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {}
                Err(error) => {
                    return Err(error).context(format!("cannot reach the hub at {}", socket.display()));
                }
            }
        }
        Ok(None)
    }

    /// Overrides the working directory that the hub is told, if `cwd` is given.
    pub fn in_folder(self, cwd: Option<&Path>) -> HubClient {
        HubClient { cwd: cwd.map(PathBuf::from).or(self.cwd), ..self }
    }

    /// Runs one command. `on_step` is called for each line of progress before the answer.
    pub fn ask<T: DeserializeOwned>(&mut self, command: Command, on_step: &mut dyn FnMut(&str)) -> Result<T> {
        self.greet(Purpose::Command(command))?;
        self.answer(on_step)
    }

    /// Returns once no process of the server runs. None starts until the returned client is dropped.
    pub fn hold(mut self, server: &str) -> Result<HubClient> {
        self.greet(Purpose::Command(Command::Hold { name: server.into() }))?;
        match self.next_note()? {
            Note::Failed(error) => Err(error.into()),
            _ => Ok(self),
        }
    }

    /// Ends a hold, and returns once the hub lets the server start again.
    pub fn release(mut self) {
        _ = self.reader.get_ref().shutdown(std::net::Shutdown::Write);
        _ = io::copy(&mut self.reader, &mut io::sink());
    }

    /// Sends the greeting, and returns once a hub has read it. If the hub is stopping, as when `serve` takes over,
    /// the next hub is greeted instead.
    pub fn greet(&mut self, purpose: Purpose) -> Result<()> {
        let greeting = Greeting {
            protocol: PROTOCOL,
            version: env!("CARGO_PKG_VERSION").into(),
            config: self.locations.is_config_named.then(|| self.locations.config.clone()),
            env: protocol::environment(),
            cwd: self.cwd.clone().filter(|cwd| cwd.to_str().is_some()),
            purpose,
        };
        let mut bytes = serde_json::to_vec(&greeting)?;
        bytes.push(b'\n');
        let mut attempts = 1;
        while !self.try_greet(&bytes).map_err(|_| anyhow!(HUB_GONE))? {
            ensure!(self.may_reconnect && attempts < MAX_GREETINGS, HUB_GONE);
            (self.reader, attempts) = (HubClient::open(&self.locations)?.reader, attempts + 1);
        }
        Ok(())
    }

    /// Returns false only if the hub has certainly not acted on the greeting.
    fn try_greet(&mut self, greeting: &[u8]) -> io::Result<bool> {
        let sent = self.reader.get_mut().write_all(greeting);
        match sent.and_then(|()| self.reader.fill_buf()) {
            Ok(reply) => Ok(reply.first() != Some(&DECLINED_MARK)),
            Err(error) => match error.kind() {
                ErrorKind::Interrupted => Ok(true),
                // The hub closed before the write ended. macOS may report that as "not connected".
                ErrorKind::BrokenPipe | ErrorKind::NotConnected => Ok(false),
                // The hub died with the greeting unread. Only Linux tells that from a plain end of input.
                ErrorKind::ConnectionReset => Ok(false),
                _ => Err(error),
            },
        }
    }

    /// Reads the answer to a command that [`Self::greet`] has sent.
    pub fn answer<T: DeserializeOwned>(&mut self, on_step: &mut dyn FnMut(&str)) -> Result<T> {
        loop {
            match self.next_note()? {
                Note::Step(step) => on_step(&step),
                Note::Answer(answer) => return answer.read().context(UNREADABLE),
                Note::Failed(error) => return Err(error.into()),
            }
        }
    }

    fn next_note(&mut self) -> Result<Note> {
        let mut text = String::new();
        self.reader.read_line(&mut text).context(HUB_GONE)?;
        if !text.ends_with('\n') {
            bail!(HUB_GONE);
        }
        serde_json::from_str(&text).context(UNREADABLE)
    }
}

/// Retries for up to `timeout` while the socket refuses and the hub's lock is held, so that a busy hub is not taken
/// for a dead one.
fn connect(socket: &Path, locations: &Locations, timeout: Duration) -> io::Result<UnixStream> {
    let deadline = Instant::now() + timeout;
    let is_locked = || {
        let lock = locations.hub_lock().ok().and_then(|path| File::open(path).ok());
        lock.is_some_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    };
    loop {
        match UnixStream::connect(socket) {
            Err(error)
                if error.kind() == ErrorKind::ConnectionRefused
                    && Instant::now() < deadline
                    && is_locked() =>
            {
                std::thread::sleep(BACKLOG_RETRY_DELAY);
            }
            outcome => return outcome,
        }
    }
}

/// Stops the running hub, and returns once it has exited. Returns false if there was none.
/// With `keep_state`, the hub refuses while a process holds a session's state.
pub fn stop_hub(locations: &Locations, keep_state: bool) -> Result<bool> {
    let Some(mut client) = HubClient::to_any_running_hub(locations)? else { return Ok(false) };
    client.ask::<()>(Command::Stop { spare_state: keep_state }, &mut |_| {})?;
    // The hub keeps this connection open for as long as its process lives.
    _ = io::copy(&mut client.reader, &mut io::sink());
    Ok(true)
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn a_refused_connection_is_retried_only_while_the_lock_is_held() {
        let folder = tempfile::tempdir().unwrap();
        let [socket, listening] = ["hub.sock", "next.sock"].map(|name| folder.path().join(name));
        let locations =
            Locations { config: PathBuf::new(), is_config_named: false, data_dir: folder.path().into() };
        let (hour, moment) = (Duration::from_hours(1), 3 * BACKLOG_RETRY_DELAY);
        // A socket that nobody listens on refuses as a full one does on macOS.
        drop(UnixListener::bind(&socket).unwrap());
        drop(yard_os::fs::lock(&locations.hub_lock().unwrap()).unwrap());
        assert_eq!(connect(&socket, &locations, hour).unwrap_err().kind(), ErrorKind::ConnectionRefused);

        let _lock = yard_os::fs::lock(&locations.hub_lock().unwrap()).unwrap();
        std::thread::scope(|scope| {
            let patient = scope.spawn(|| connect(&socket, &locations, hour));
            assert!(connect(&socket, &locations, moment).is_err());
            let _listener = UnixListener::bind(&listening).unwrap();
            std::fs::rename(&listening, &socket).unwrap();
            patient.join().unwrap().unwrap();
        });
    }
}
