//! The entries that all replicas follow. Reading them needs no query, so it goes on while the database is down.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{Mutex, ReentrantMutex};
use yard_os::fs::{Change, DocumentStore};
use yard_sql::{Postgres, Result, Schema, Transaction, params};
use yard_store::{Cipher, SECRET_KEY_VARIABLE};

static SCHEMA: Schema = Schema { name: "replicas", migrations: &[include_str!("migrations/1_replicas.sql")] };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// By its path in the data directory. It is stored encrypted.
    Document,
    /// Its value is the id of its holder.
    Lease,
    /// By their id. It says only that something of theirs has changed.
    User,
    /// By the server's name. Its value is the id of the replica that has restarted it already.
    Restart,
}

impl Kind {
    const ALL: [Kind; 4] = [Kind::Document, Kind::Lease, Kind::User, Kind::Restart];

    fn name(self) -> &'static str {
        match self {
            Kind::Document => "document",
            Kind::Lease => "lease",
            Kind::User => "user",
            Kind::Restart => "restart",
        }
    }
}

#[derive(Clone)]
pub struct Entry {
    pub kind: Kind,
    pub name: String,
    pub value: Option<Arc<str>>,
    pub version: i64,
}

pub struct SharedState {
    pub database: Arc<Postgres>,
    /// Polls have a connection of their own, so that a revocation waits for no change.
    polls: Postgres,
    /// Only one of a replica's connections queues for the database's lock. A paused one would hold it once for each.
    writing: ReentrantMutex<()>,
    pub(crate) cipher: Cipher,
    /// By kind and name.
    known: Mutex<[HashMap<String, Entry>; 4]>,
    /// The last version that [`Self::poll`] has read. `None` before the first.
    cursor: Mutex<Option<i64>>,
    /// What has been read, and is yet to be acted on.
    news: Mutex<Vec<Entry>>,
}

impl SharedState {
    /// It does not connect yet.
    pub fn new(url: &str, secret_key: Option<&str>) -> std::result::Result<Arc<SharedState>, String> {
        let database = Postgres::new(url).map_err(|problem| format!("the database's URL: {problem}"))?;
        let secret_key = secret_key.ok_or_else(|| {
            format!("a database needs {SECRET_KEY_VARIABLE}, the same for every replica. `openssl rand -hex 32` makes one")
        })?;
        let (known, cursor, news, writing) = Default::default();
        Ok(Arc::new(SharedState {
            polls: database.apart(),
            writing,
            database: Arc::new(database),
            cipher: Cipher::new(secret_key)?,
            known,
            cursor,
            news,
        }))
    }

    /// Makes the tables and reads all entries, unless that has been done. It blocks, as all below does but `get`.
    pub fn connect(&self) -> Result<()> {
        if self.cursor.lock().is_none() {
            self.database.migrate(&SCHEMA)?;
            self.poll()?;
            self.take_news();
        }
        Ok(())
    }

    /// Reads what has changed.
    pub fn poll(&self) -> Result<()> {
        let after = self.cursor.lock().unwrap_or(0);
        let entries = self.select(&self.polls, "version > ?1 ORDER BY version", params![after])?;
        let mut cursor = self.cursor.lock();
        for entry in entries.into_iter().filter(|entry| Some(entry.version) > *cursor).collect::<Vec<_>>() {
            *cursor = Some(entry.version);
            self.remember(entry.clone());
            self.news.lock().push(entry);
        }
        cursor.get_or_insert(0);
        Ok(())
    }

    /// Of the last change that was read. It does not block.
    pub fn version(&self) -> i64 {
        self.cursor.lock().unwrap_or(0)
    }

    /// It does not block.
    pub fn take_news(&self) -> Vec<Entry> {
        std::mem::take(&mut self.news.lock())
    }

    /// The entries of one kind that are newer than `version`, as the database has them.
    pub fn changed_since(&self, kind: Kind, version: i64) -> Result<Vec<Entry>> {
        self.select(
            &self.database,
            "kind = ?1 AND version > ?2 ORDER BY version",
            params![kind.name(), version],
        )
    }

    fn select(&self, database: &Postgres, condition: &str, params: &[yard_sql::Param]) -> Result<Vec<Entry>> {
        let rows = database
            .query(&format!("SELECT kind, name, value, version FROM entries WHERE {condition}"), params)?;
        let mut entries = Vec::new();
        for row in rows {
            // A newer replica may write kinds that this one does not know.
            let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.name() == row.text(0)) else { continue };
            let value = match row.maybe_text(2) {
                Some(encrypted) if kind == Kind::Document => Some(self.cipher.decrypt(row.text(1), encrypted).ok_or_else(|| {
                    io::Error::other(format!("the database was encrypted with another key. Give every replica the same {SECRET_KEY_VARIABLE}"))
                })?.into()),
                plain => plain.map(Arc::from),
            };
            entries.push(Entry { kind, name: row.text(1).into(), value, version: row.integer(3) });
        }
        Ok(entries)
    }

    pub(crate) fn remember(&self, entry: Entry) {
        let known = &mut self.known.lock()[entry.kind as usize];
        if known.get(&entry.name).is_none_or(|old| old.version < entry.version) {
            known.insert(entry.name.clone(), entry);
        }
    }

    /// As last read.
    pub fn get(&self, kind: Kind, name: &str) -> Option<Arc<str>> {
        self.known.lock()[kind as usize].get(name)?.value.clone()
    }

    /// Changes run one at a time, so that their versions become visible in order.
    pub fn write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let _writing = self.writing.lock();
        self.database
            .transact(|transaction| transaction.lock("mcpyard entries").and_then(|()| work(transaction)))
    }

    /// Call it within [`Self::write`].
    pub(crate) fn current(&self, kind: Kind, name: &str) -> Result<Option<Entry>> {
        Ok(self.select(&self.database, "kind = ?1 AND name = ?2", params![kind.name(), name])?.pop())
    }

    pub fn set(&self, kind: Kind, name: &str, value: Option<&str>) -> Result<Entry> {
        let encrypted = value.filter(|_| kind == Kind::Document).map(|text| self.cipher.encrypt(name, text));
        let save = "INSERT INTO entries VALUES (?1, ?2, ?3, (SELECT coalesce(max(version), 0) + 1 FROM entries))
            ON CONFLICT (kind, name) DO UPDATE SET value = excluded.value, version = excluded.version RETURNING version";
        let version =
            self.write(|it| it.integer(save, params![kind.name(), name, encrypted.as_deref().or(value)]))?;
        Ok(Entry {
            kind,
            name: name.into(),
            value: value.map(Arc::from),
            version: version.unwrap_or_default(),
        })
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.database.query("SELECT version FROM entries LIMIT 1", &[])?.is_empty())
    }
}

impl DocumentStore for SharedState {
    fn read(&self, name: &str) -> io::Result<Option<Arc<str>>> {
        self.connect().map_err(io::Error::other)?;
        Ok(self.get(Kind::Document, name))
    }

    fn change(&self, name: &str, change: Change) -> io::Result<()> {
        self.connect().map_err(io::Error::other)?;
        let entry = self.write(|_| {
            let before = self.current(Kind::Document, name)?;
            let content = before.as_ref().and_then(|entry| entry.value.as_deref());
            let after = change(content);
            if after.as_deref() == content {
                Ok(before)
            } else {
                self.set(Kind::Document, name, after.as_deref()).map(Some)
            }
        });
        entry.map_err(io::Error::other)?.into_iter().for_each(|entry| self.remember(entry));
        Ok(())
    }

    fn names(&self) -> io::Result<Vec<String>> {
        self.connect().map_err(io::Error::other)?;
        let known = &self.known.lock()[Kind::Document as usize];
        Ok(known.values().filter(|entry| entry.value.is_some()).map(|entry| entry.name.clone()).collect())
    }
}
