//! Applies the server file, `.env` and `state.json`. It touches only the servers that changed.

mod renames;
mod watched_file;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use yard_api::{Error, Reloaded};
use yard_config::{Entry, ServerFile, dotenv_path, load_dotenv};

use crate::servers::{BRIEF_GRACE, Server};
use crate::switches::Switches;
use crate::{Hub, Variables};
use watched_file::WatchedFile;

/// How long the start and `reload` wait for a named pipe. What comes later is applied when it comes.
const PIPE_TIMEOUT: Duration = Duration::from_secs(3);
/// How long after its last write a file that is still open counts as half saved.
const SAVE_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Files {
    state: Mutex<State>,
    needs_config: bool,
    pipe_arrived: Arc<Notify>,
}

struct State {
    config: WatchedFile<ServerFile>,
    dotenv: WatchedFile<Variables>,
    /// When a program that still has one of them open last wrote to it.
    saving_at: Option<Instant>,
    /// How many reloads wait for a pipe, to apply and report it themselves.
    waiting: usize,
    error: Option<String>,
}

impl Files {
    pub fn new(config: &Path, needs_config: bool) -> Files {
        let pipe_arrived = Arc::<Notify>::default();
        let state = State {
            config: WatchedFile::new(config.into(), ServerFile::load, pipe_arrived.clone()),
            dotenv: WatchedFile::new(dotenv_path(config), load_dotenv, pipe_arrived.clone()),
            saving_at: None,
            waiting: 0,
            error: None,
        };
        Files { state: Mutex::new(state), needs_config, pipe_arrived }
    }

    /// Why the files as they now stand were not applied.
    pub fn error(&self) -> Option<String> {
        let state = self.state.lock();
        state.error.clone().or_else(|| state.config.held_back()).or_else(|| state.dotenv.held_back())
    }
}

impl Hub {
    /// At the start, before any client can be kept waiting.
    pub(crate) fn load_files(self: &Arc<Self>) -> Result<(), Error> {
        {
            let State { config, dotenv, .. } = &mut *self.files.state.lock();
            config.read_pipe();
            dotenv.read_pipe();
            config.collect(PIPE_TIMEOUT);
            dotenv.collect(PIPE_TIMEOUT);
        }
        self.apply_files(true)?;
        let hub = self.clone();
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            loop {
                hub.files.pipe_arrived.notified().await;
                hub.follow_files();
                hub.commons.announce();
            }
        }));
        Ok(())
    }

    /// Tells the hub that a program is writing one of the files, or has closed it.
    pub fn note_saving(&self, is_saving: bool) {
        self.files.state.lock().saving_at = is_saving.then(Instant::now);
    }

    /// Applies the files if they have changed. Returns false if that has to wait for a save to end.
    pub fn follow_files(&self) -> bool {
        let mut state = self.files.state.lock();
        if state.saving_at.is_some_and(|at| at.elapsed() < SAVE_TIMEOUT) || state.waiting > 0 {
            return false;
        }
        if state.config.has_changed() | state.dotenv.has_changed() {
            drop(state);
            _ = self.apply_files(false);
            self.journal().record_action("server file", "reload", None, self.files.error().as_deref());
        }
        true
    }

    /// Applies the files as they stand, and reads pipes again.
    pub(crate) async fn reload(&self) -> Result<Reloaded, Error> {
        struct Waiting<'a>(&'a Files);
        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                self.0.state.lock().waiting -= 1;
            }
        }
        let _waiting = {
            let state = &mut *self.files.state.lock();
            state.config.read_pipe();
            state.dotenv.read_pipe();
            state.waiting += 1;
            Waiting(&self.files)
        };
        let is_reading = || {
            let state = &mut *self.files.state.lock();
            state.config.is_reading() || state.dotenv.is_reading()
        };
        let arrival = async {
            while let (generation, true) = (self.commons.generation(), is_reading()) {
                self.commons.changed_since(generation).await;
            }
        };
        let has_arrived = timeout(PIPE_TIMEOUT, arrival).await.is_ok();
        let reloaded = self.apply_files(true)?;
        has_arrived.then_some(reloaded).ok_or_else(|| {
            Error::new("the named pipe has given nothing yet, and is applied when it does. Unlock or start its program")
        })
    }

    /// A bad file changes nothing.
    pub(crate) fn apply_files(&self, insists: bool) -> Result<Reloaded, Error> {
        let mut state = self.files.state.lock();
        if self.stopping.is_cancelled() {
            return Err(Error::new("the hub is stopping. Try again"));
        }
        let file = state.config.read(insists);
        // With no variable in use, an emptied `.env` is what `remove` leaves.
        let (applied, values) = (self.file(), self.commons.dotenv.load());
        let entries = file.as_ref().ok().and_then(Option::as_ref).unwrap_or(&applied).servers.values();
        let dotenv = state
            .dotenv
            .read(insists || !entries.flat_map(Entry::variables).any(|it| values.contains_key(it)));
        let outcome = (|| {
            let file = match file {
                Err(error) if error.is_missing_file() && !self.files.needs_config => ServerFile::default(),
                file => file.map_err(Error::new)?.unwrap_or_else(|| ServerFile::clone(&self.file())),
            };
            let dotenv =
                dotenv.map_err(Error::new)?.unwrap_or_else(|| Variables::clone(&self.commons.dotenv.load()));
            let switches = self.follow_names(&file)?;
            Ok(self.apply(file, dotenv, &switches))
        })();
        state.error = outcome.as_ref().err().map(Error::to_string);
        self.commons.announce();
        self.commons.plans.send_replace(());
        outcome
    }

    fn apply(&self, file: ServerFile, dotenv: Variables, switches: &Switches) -> Reloaded {
        let dotenv = Arc::new(dotenv);
        let old_dotenv = self.commons.dotenv.swap(dotenv.clone());
        let has_new_values =
            |entry: &Entry| entry.variables().any(|name| old_dotenv.get(name) != dotenv.get(name));
        self.commons.admission.set_limits(&file.limits);
        let (before, mut reloaded) = (self.servers.load_full(), Reloaded::default());
        let mut servers = IndexMap::new();
        for (name, entry) in &file.servers {
            let known = before.get(name).cloned();
            let server = known.clone().unwrap_or_else(|| Server::new(name, entry, &self.commons));
            let is_on = entry.enabled && !switches.disabled.contains(name);
            match (server.apply(entry, is_on, has_new_values(entry)), known) {
                (_, None) => reloaded.added.push(name.clone()),
                (true, Some(_)) => reloaded.changed.push(name.clone()),
                (false, Some(_)) => {}
            }
            servers.insert(name.clone(), server);
        }
        for (name, server) in before.iter().filter(|(name, _)| !servers.contains_key(*name)) {
            server.switch_off(BRIEF_GRACE);
            self.commons.departed.add(name, &server.processes());
            self.commons.departed.keep_untold(server);
            self.journal().forget(name);
            reloaded.removed.push(name.clone());
        }
        self.servers.store(Arc::new(servers));
        self.file.store(Arc::new(file));
        reloaded
    }
}
