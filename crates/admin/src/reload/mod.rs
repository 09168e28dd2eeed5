//! Applies the server file, `.env` and `state.json`, one change at a time and off the I/O thread.

mod renames;
mod watched_file;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use yard_api::{Error, Reloaded};
use yard_auth::Variables;
use yard_config::{Entry, ServerFile, dotenv_path, load_dotenv};
use yard_os::blocking;
use yard_supervisor::Supervisor;

use crate::disabled::DisabledServers;
use crate::trust::Trust;
pub(crate) use renames::Renamer;
use watched_file::WatchedFile;

/// How long the start and `reload` wait for a named pipe. What comes later is applied when it comes.
const PIPE_TIMEOUT: Duration = Duration::from_secs(3);
/// How long after its last write a file that is still open counts as half saved.
const SAVE_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Reloader {
    renamer: Renamer,
    needs_config: bool,
    /// Locked from the reading of the files until they have been applied.
    files: Arc<tokio::sync::Mutex<WatchedFiles>>,
    state: Mutex<State>,
    pipe_arrived: Arc<Notify>,
}

struct WatchedFiles {
    config: WatchedFile<ServerFile>,
    dotenv: WatchedFile<Variables>,
}

#[derive(Default)]
struct State {
    /// When a program that still has one of the files open last wrote to it.
    saving_at: Option<Instant>,
    /// A forced reload is reading pipes, and will apply and report what it finds.
    is_reading_pipes: bool,
    error: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    IfChanged,
    /// After an edit by mcpyard. A file that something else has emptied is left for later.
    AfterEdit,
    /// A person asked for it: pipes are read again, and an emptied file counts as empty.
    Forced,
}

struct Loaded {
    file: ServerFile,
    dotenv: Variables,
    team: yard_team::Settings,
    disabled: DisabledServers,
    renames: Vec<(String, String)>,
}

impl Reloader {
    pub async fn start(config: &Path, needs_config: bool, renamer: Renamer) -> Result<Arc<Reloader>, Error> {
        let pipe_arrived = Arc::<Notify>::default();
        let files = WatchedFiles {
            config: WatchedFile::new(config.into(), ServerFile::load, pipe_arrived.clone()),
            dotenv: WatchedFile::new(dotenv_path(config), load_dotenv, pipe_arrived.clone()),
        };
        let files = Arc::new(files.into());
        let reloader =
            Arc::new(Reloader { renamer, needs_config, files, state: Mutex::default(), pipe_arrived });
        reloader.apply(Mode::Forced).await?;
        let this = reloader.clone();
        tokio::spawn(reloader.supervisor().stopping().clone().run_until_cancelled_owned(async move {
            loop {
                this.pipe_arrived.notified().await;
                this.follow().await;
            }
        }));
        Ok(reloader)
    }

    fn supervisor(&self) -> &Supervisor {
        &self.renamer.supervisor
    }

    /// Why the files as they now stand were not applied.
    pub fn error(&self) -> Option<String> {
        self.state.lock().error.clone()
    }

    pub fn set_saving(&self, is_saving: bool) {
        self.state.lock().saving_at = is_saving.then(Instant::now);
    }

    fn must_wait(&self) -> bool {
        let state = self.state.lock();
        state.is_reading_pipes || state.saving_at.is_some_and(|at| at.elapsed() < SAVE_TIMEOUT)
    }

    /// Applies the files if they have changed. Returns false if that has to wait for a save to end.
    pub async fn follow(self: &Arc<Self>) -> bool {
        let may_apply = !self.must_wait();
        if may_apply {
            _ = self.apply(Mode::IfChanged).await;
        }
        may_apply
    }

    pub async fn apply_edits(self: &Arc<Self>) -> Result<Reloaded, Error> {
        self.apply(Mode::AfterEdit).await
    }

    pub async fn reload(self: &Arc<Self>) -> Result<Reloaded, Error> {
        let reloaded = self.apply(Mode::Forced).await?;
        let files = self.files.lock().await;
        (!files.config.is_reading() && !files.dotenv.is_reading()).then_some(reloaded).ok_or_else(|| {
            Error::new("the named pipe has given nothing yet, and is applied when it does. Unlock or start its program")
        })
    }

    /// Keeps the files from being applied while the caller changes `state.json`.
    pub async fn pause(&self) -> impl Drop {
        self.files.lock().await
    }

    /// A bad file changes nothing. It runs in a task of its own, so that it is never cut short.
    async fn apply(self: &Arc<Self>, mode: Mode) -> Result<Reloaded, Error> {
        let this = self.clone();
        let task = tokio::spawn(async move {
            let (mut files, loader) = (this.files.clone().lock_owned().await, this.clone());
            if this.supervisor().stopping().is_cancelled() {
                return Err(Error::new("the hub is stopping. Try again"));
            }
            let (loaded, files) = blocking(move || (loader.load(&mut files, mode), files)).await;
            if !matches!(loaded, Ok(None)) {
                yard_sandbox::cover_replaced_files().await;
            }
            let outcome = match loaded.transpose() {
                None => return Ok(Reloaded::default()),
                Some(Ok(loaded)) => Ok(this.apply_loaded(loaded).await),
                Some(Err(error)) => Err(error),
            };
            let error = outcome.as_ref().err().map(Error::to_string);
            let error = error.or_else(|| files.config.held_back()).or_else(|| files.dotenv.held_back());
            if mode == Mode::IfChanged {
                this.renamer.journal.record_action("server file", "reload", None, error.as_deref());
            }
            this.state.lock().error = error;
            this.supervisor().status_changed();
            outcome
        });
        task.await.map_err(Error::new)?
    }

    async fn apply_loaded(&self, Loaded { file, dotenv, team, disabled, renames }: Loaded) -> Reloaded {
        let renamed: Vec<_> = renames.iter().filter_map(|(old, _)| self.supervisor().server(old)).collect();
        self.renamer.team.configure(team);
        let reloaded = self.supervisor().apply(file, dotenv, &disabled.disabled, &renames).await;
        renamed.into_iter().for_each(|server| self.renamer.unlink_when_drained(server));
        reloaded
    }

    fn team_settings(&self, file: &ServerFile, dotenv: &Variables) -> Result<yard_team::Settings, Error> {
        let (env, is_on_demand) = self.supervisor().environment();
        // A hub on demand signs nobody in, so it must not fail for a secret that only `serve` is given.
        let variable =
            |name: &str| env.get(name).or(dotenv.get(name)).cloned().or(is_on_demand.then(String::new));
        let proxies = yard_oauth::Proxies::from_variables(|name| env.get(name).cloned());
        yard_team::Settings::new(file, &variable, proxies.unwrap_or_default())
    }

    /// It blocks. `None` where nothing has changed.
    fn load(
        &self,
        WatchedFiles { config, dotenv }: &mut WatchedFiles,
        mode: Mode,
    ) -> Result<Option<Loaded>, Error> {
        let has_checkout = || Trust::is_outdated(&self.supervisor().file(), &self.renamer.data_dir);
        if mode == Mode::IfChanged
            && (self.must_wait() || !(config.has_changed() | dotenv.has_changed() || has_checkout()))
        {
            return Ok(None);
        }
        let is_forced = mode == Mode::Forced;
        if is_forced {
            config.read_pipe();
            dotenv.read_pipe();
            self.state.lock().is_reading_pipes = config.is_reading() || dotenv.is_reading();
            config.collect(PIPE_TIMEOUT);
            dotenv.collect(PIPE_TIMEOUT);
            self.state.lock().is_reading_pipes = false;
        }
        let (applied, values) = (self.supervisor().file(), self.supervisor().dotenv());
        let file = config.read(is_forced);
        // With no variable in use, an emptied `.env` is what `remove` leaves.
        let entries = file.as_ref().ok().and_then(Option::as_ref).unwrap_or(&applied).servers.values();
        let entries = entries.chain(applied.servers.values().filter(|entry| entry.project.is_some()));
        let dotenv =
            dotenv.read(is_forced || !entries.flat_map(Entry::variables).any(|it| values.contains_key(it)));
        let mut file = match file {
            Err(error) if error.is_missing_file() && !self.needs_config => ServerFile::default(),
            file => file.map_err(Error::new)?.unwrap_or_else(|| ServerFile::clone(&applied)),
        };
        let dotenv = dotenv.map_err(Error::new)?.unwrap_or_else(|| Variables::clone(&values));
        let team = self.team_settings(&file, &dotenv)?;
        Trust::load(&self.renamer.data_dir)?.merge_into(&mut file);
        let (disabled, renames) = self.renamer.follow_names(&file)?;
        Ok(Some(Loaded { file, dotenv, team, disabled, renames }))
    }
}
