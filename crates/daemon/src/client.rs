//! The calling side of the socket. It blocks, and needs no runtime.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use yard_api::{Command, Note};

use crate::locations::{Locations, UNUSABLE_DATA_DIR};
use crate::on_demand;
use crate::protocol::{self, Greeting, PROTOCOL, Purpose};

/// Runs one command, on a hub that is started if there is none.
pub fn ask<T: DeserializeOwned>(locations: &Locations, command: Command) -> Result<T> {
    HubClient::open(locations)?.ask(command, &mut |_| {})
}

/// One connection, good for one command or one session.
pub struct HubClient {
    pub reader: BufReader<UnixStream>,
    locations: Locations,
    cwd: Option<PathBuf>,
    /// Whether another hub may be found or started in place of one that is leaving.
    takes_any_hub: bool,
}

impl HubClient {
    /// Starts a hub if there is none.
    pub fn open(locations: &Locations) -> Result<HubClient> {
        let line =
            HubClient::to_running_hub(locations)?.map_or_else(|| HubClient::to_new_hub(locations), Ok)?;
        Ok(HubClient { takes_any_hub: true, ..line })
    }

    fn to_new_hub(locations: &Locations) -> Result<HubClient> {
        // When many callers race, one starts the hub and the others find it running.
        let _start_lock = yard_os::fs::lock(&locations.start_lock()?).context(UNUSABLE_DATA_DIR)?;
        if let Some(line) = HubClient::to_running_hub(locations)? {
            return Ok(line);
        }
        let stderr = on_demand::spawn_hub(locations)?;
        HubClient::to_running_hub(locations)?.with_context(|| {
            format!("the hub did not start: {}", stderr.trim().trim_start_matches("error: "))
        })
    }

    /// Whichever server file it serves.
    pub fn to_any_running_hub(locations: &Locations) -> Result<Option<HubClient>> {
        HubClient::to_running_hub(&Locations { is_config_named: false, ..locations.clone() })
    }

    pub fn to_running_hub(locations: &Locations) -> Result<Option<HubClient>> {
        for socket in locations.possible_sockets() {
            let socket = socket?;
            match UnixStream::connect(&socket) {
                Ok(stream) => {
                    return Ok(Some(HubClient {
                        reader: BufReader::new(stream),
                        locations: locations.clone(),
                        cwd: std::env::current_dir().ok(),
                        takes_any_hub: false,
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

    /// Asks as if from another working directory, if one is given.
    pub fn in_folder(self, cwd: Option<&Path>) -> HubClient {
        HubClient { cwd: cwd.map(PathBuf::from).or(self.cwd), ..self }
    }

    /// `on_step` hears the lines of progress that come before the answer.
    pub fn ask<T: DeserializeOwned>(&mut self, command: Command, on_step: &mut dyn FnMut(&str)) -> Result<T> {
        self.greet(Purpose::Command(command))?;
        self.answer(on_step)
    }

    /// Returns once no process of the server runs. None starts until the returned line is dropped.
    pub fn hold(mut self, server: &str) -> Result<HubClient> {
        self.greet(Purpose::Command(Command::Hold { name: server.into() }))?;
        match self.next_note()? {
            Note::Failed(error) => Err(error.into()),
            _ => Ok(self),
        }
    }

    /// Ends a hold, and returns once the hub has opened the server again.
    pub fn release(mut self) {
        _ = self.reader.get_ref().shutdown(std::net::Shutdown::Write);
        _ = std::io::copy(&mut self.reader, &mut std::io::sink());
    }

    /// Returns once a hub has taken the greeting. One that is on its way out, as when `serve` takes over, leaves
    /// it unread. Linux tells of that, and then the next hub gets it.
    pub fn greet(&mut self, purpose: Purpose) -> Result<()> {
        let greeting = Greeting {
            protocol: PROTOCOL,
            version: env!("CARGO_PKG_VERSION").into(),
            config: self.locations.is_config_named.then(|| self.locations.config.clone()),
            env: protocol::environment(),
            cwd: self.cwd.clone().filter(|cwd| cwd.to_str().is_some()),
            purpose,
        };
        let mut line = serde_json::to_vec(&greeting)?;
        line.push(b'\n');
        let mut tries = 1;
        loop {
            let sent = self.reader.get_mut().write_all(&line);
            match sent.and_then(|()| self.reader.fill_buf().map(drop)).map_err(|error| error.kind()) {
                Ok(()) | Err(ErrorKind::Interrupted) => return Ok(()),
                Err(ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
                    if self.takes_any_hub && tries < MOST_HUBS =>
                {
                    (self.reader, tries) = (HubClient::open(&self.locations)?.reader, tries + 1);
                }
                Err(_) => bail!(HUB_GONE),
            }
        }
    }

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
        let mut line = String::new();
        self.reader.read_line(&mut line).context(HUB_GONE)?;
        if !line.ends_with('\n') {
            bail!(HUB_GONE);
        }
        serde_json::from_str(&line).context(UNREADABLE)
    }
}

const UNREADABLE: &str = "the running hub is of another version. Run `mcpyard stop`, and try again";
const MOST_HUBS: u8 = 3;
const HUB_GONE: &str = "the hub stopped before it answered. Try again";

/// Stops the running hub, and returns once it has exited. Gives `false` if there was none.
pub fn stop_hub(locations: &Locations, spare_state: bool) -> Result<bool> {
    let Some(mut line) = HubClient::to_any_running_hub(locations)? else { return Ok(false) };
    line.ask::<()>(Command::Stop { spare_state }, &mut |_| {})?;
    // The hub keeps this connection open for as long as its process lives.
    _ = std::io::copy(&mut line.reader, &mut std::io::sink());
    Ok(true)
}
