//! The one handle through which a hub records and reads what happened.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;
use yard_api::{Activity, ActivityQuery, Error, EventKind, Outcome, Status};

use crate::batch::Series;
use crate::database::{self, Database, FilterChoices, Retention};
use crate::history::History;
use crate::logs::{LogLine, LogQuery, Logs};
use crate::metrics::{Scrape, Totals};
use crate::recorder::Recorder;
use crate::secrets::{Secrets, mask_all};
use crate::truncate;

const MAX_NAME_BYTES: usize = 200;
const MAX_ERROR_BYTES: usize = 1000;
const MAX_SECRETS: usize = 20_000;
const MAX_SECRETS_OF_USER: usize = 1000;

/// Its methods that record must be called inside a tokio runtime.
pub struct Journal {
    recorder: Arc<Recorder>,
    totals: Mutex<HashMap<Arc<str>, Totals>>,
    logs: Mutex<Logs>,
    logged: Notify,
    secrets: Mutex<Secrets>,
    /// The subset of `secrets` that are certainly credentials, and so are masked in results too.
    credentials: Mutex<Secrets>,
    /// By the user's name. Users choose these values, so they must not blot out or displace what is anyone else's.
    of_users: Mutex<HashMap<String, Secrets>>,
}

/// A tool call that has ended.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub user: Option<&'a str>,
    pub client: &'a str,
    /// `None` where the name is no server's.
    pub server: Option<&'a str>,
    /// The server's own name for the tool.
    pub tool: &'a str,
    /// The name that the client sent.
    pub called_as: &'a str,
    pub outcome: Outcome,
    /// Why it failed, in the hub's words. A server's own text may quote arguments, and must not be here.
    pub cause: Option<&'a str>,
    pub ended_at: Timestamp,
    pub duration: Duration,
}

impl Journal {
    /// It touches no file until there is something to save or to read.
    pub fn open(data_dir: &Path) -> Arc<Journal> {
        Journal::with(Database::in_folder(data_dir))
    }

    /// For a replica. It blocks.
    pub fn shared(server: &Arc<yard_sql::Postgres>) -> Result<Arc<Journal>, Error> {
        Database::shared(server).map(Journal::with)
    }

    fn with(database: Database) -> Arc<Journal> {
        Arc::new(Journal {
            recorder: Recorder::new(database),
            totals: Mutex::default(),
            logs: Mutex::default(),
            logged: Notify::new(),
            secrets: Secrets::new(MAX_SECRETS).into(),
            credentials: Secrets::new(MAX_SECRETS).into(),
            of_users: Mutex::default(),
        })
    }

    /// It applies from the next save or query on.
    pub fn set_retention(&self, retention: Retention) {
        self.recorder.set_retention(retention);
    }

    pub fn record_call(&self, call: Call) {
        let micros = i64::try_from(call.duration.as_micros()).unwrap_or(i64::MAX);
        if let Some(server) = call.server {
            let totals = &mut *self.totals.lock();
            let of_server = match totals.get_mut(server) {
                Some(of_server) => of_server,
                None => totals.entry(server.into()).or_default(),
            };
            of_server.count(call.outcome, micros.cast_unsigned());
        }
        // The name in a call that failed may be any text of the client's.
        let name = |text| match call.cause {
            Some(_) => Cow::Owned(self.masked_name(text)),
            None => truncate(text, MAX_NAME_BYTES),
        };
        let series = Series {
            kind: EventKind::Call,
            user: call.user.unwrap_or_default(),
            client: &*truncate(call.client, MAX_NAME_BYTES),
            server: call.server.unwrap_or_default(),
            name: &name(call.tool),
            called_as: &name(call.called_as),
            outcome: call.outcome,
            error: &call.cause.map(|cause| self.masked_error(call.user, cause)).unwrap_or_default(),
        };
        self.recorder.push(series, call.ended_at, micros);
    }

    pub fn record_action(&self, actor: &str, action: &str, server: Option<&str>, error: Option<&str>) {
        self.record_action_of(None, actor, action, server, error);
    }

    /// `user` is the one who acted, or whose access it changed.
    pub fn record_action_of(
        &self,
        user: Option<&str>,
        actor: &str,
        action: &str,
        server: Option<&str>,
        error: Option<&str>,
    ) {
        let (actor, action) = (self.masked_name(actor), self.masked_name(action));
        let (server, error) =
            (server.map(|it| self.masked_name(it)), error.map(|it| self.masked_error(user, it)));
        let (server, error) = (server.as_deref(), error.as_deref());
        tracing::info!(actor, user, server, error, "{action}");
        let series = Series {
            kind: EventKind::Action,
            user: user.unwrap_or_default(),
            client: &*actor,
            server: server.unwrap_or_default(),
            name: &action,
            called_as: "",
            outcome: if error.is_some() { Outcome::Failed } else { Outcome::Ok },
            error: error.unwrap_or_default(),
        };
        self.recorder.push(series, Timestamp::now(), 0);
    }

    fn masked_name(&self, name: &str) -> String {
        truncate(&self.mask_result(name), MAX_NAME_BYTES).into()
    }

    fn masked_error(&self, user: Option<&str>, error: &str) -> String {
        truncate(&self.mask_for(user, error), MAX_ERROR_BYTES).into()
    }

    /// Adds to a server's log.
    pub fn log(&self, server: &str, text: &str) {
        self.log_of(None, server, text);
    }

    /// The same, for a process that may be one user's own. Its lines then start with that user's name.
    pub fn log_of(&self, user: Option<&str>, server: &str, text: &str) {
        for line in self.mask_for(user, text).lines() {
            let named = user.map(|user| format!("[{user}] {line}"));
            self.logs.lock().push(server, named.as_deref().unwrap_or(line));
        }
        self.logged.notify_waiters();
    }

    /// Drops the log and the metrics of a server that was removed. Its calls stay in the record and the charts.
    pub fn forget(&self, server: &str) {
        self.logs.lock().forget(server);
        self.totals.lock().remove(server);
    }

    /// Masks `value` everywhere.
    pub fn add_secret(&self, value: &str) {
        self.add_possible_secret(value);
        self.credentials.lock().add(value);
    }

    /// Masks `value` in logs and errors only, as it may be an ordinary word.
    pub fn add_possible_secret(&self, value: &str) {
        self.secrets.lock().add(value);
    }

    /// Masks `value` only in what is that user's, or everywhere if it is no user's.
    pub fn add_secret_of(&self, user: Option<&str>, value: &str) {
        let Some(user) = user else { return self.add_secret(value) };
        let new = || Secrets::new(MAX_SECRETS_OF_USER);
        self.of_users.lock().entry(user.into()).or_insert_with(new).add(value);
    }

    /// Masks certain credentials only. For results, descriptions and names.
    pub fn mask_result(&self, text: &str) -> String {
        self.credentials.lock().mask(text)
    }

    /// Masks every possible secret. For logs and errors.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.lock().mask(text)
    }

    /// The same, and also the secrets of `user`.
    pub fn mask_for(&self, user: Option<&str>, text: &str) -> String {
        let (of_users, of_hub) = (self.of_users.lock(), self.secrets.lock());
        match user.and_then(|user| of_users.get(user)) {
            Some(own) => mask_all(&[&of_hub, own], text),
            None => of_hub.mask(text),
        }
    }

    /// Masks only the secrets of `user`.
    pub fn mask_own(&self, user: &str, text: &str) -> String {
        self.of_users.lock().get(user).map_or_else(|| text.into(), |own| own.mask(text))
    }

    /// Oldest first.
    pub fn logs(&self, query: &LogQuery) -> Vec<LogLine> {
        self.logs.lock().find(query)
    }

    /// Like [`Self::logs`], but waits until there is a line.
    pub async fn next_logs(&self, query: &LogQuery) -> Vec<LogLine> {
        loop {
            let logged = self.logged.notified();
            let lines = self.logs(query);
            if !lines.is_empty() {
                return lines;
            }
            logged.await;
        }
    }

    pub async fn activity(&self, query: ActivityQuery) -> Result<Activity, Error> {
        let (found, warning) = self.recorder.read(move |it| database::find(it, &query)).await?;
        Ok(Activity { warning, ..found })
    }

    pub async fn filter_choices(&self) -> Result<FilterChoices, Error> {
        Ok(self.recorder.read(database::filter_choices).await?.0)
    }

    /// The last 24 hours of one server or of all.
    pub async fn history(&self, server: Option<&str>) -> Result<History, Error> {
        let server = server.map(String::from);
        Ok(self.recorder.read(move |it| database::history(it, server.as_deref())).await?.0)
    }

    /// Covers only the servers in `status`.
    pub fn prometheus(&self, status: &Status) -> String {
        let all = self.totals.lock();
        let called = status.servers.iter().filter_map(|server| all.get_key_value(&*server.name));
        let totals = called.map(|(server, totals)| (server.clone(), totals.clone())).collect();
        drop(all);
        Scrape { status: status.clone(), totals }.into_text()
    }

    /// Saves what has not been saved yet.
    pub async fn flush(&self) {
        self.recorder.flush().await;
    }
}
