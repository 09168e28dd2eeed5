//! `activity.db`, the SQLite database of calls and actions. All of it blocks.
//!
//! It is open only during a save or a query, so it costs an idle hub no memory and a starting one no time.

mod import;
mod prune;
mod read;
mod write;

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction};
use yard_api::Error;

use crate::batch::Batch;
pub use prune::Retention;
pub use read::FilterChoices;
pub(crate) use read::{filter_choices, find, history};

const FILE_NAME: &str = "activity.db";
const SCHEMA_VERSION: i32 = 2;
const SCHEMA: &str =
    concat!(include_str!("series.sql"), include_str!("schema.sql"), "PRAGMA user_version = 2;");
/// Version 1 had no users.
const FROM_VERSION_1: &str = concat!(
    "ALTER TABLE series RENAME TO old_series;",
    include_str!("series.sql"),
    "INSERT INTO series SELECT *, '' FROM old_series; DROP TABLE old_series; PRAGMA user_version = 2;"
);

#[derive(Debug, thiserror::Error)]
enum DatabaseError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a newer mcpyard wrote it. Upgrade mcpyard, or move the file away")]
    TooNew,
}

pub(crate) struct Database {
    path: PathBuf,
}

impl Database {
    pub fn new(data_dir: &Path) -> Database {
        Database { path: data_dir.join(FILE_NAME) }
    }

    /// Adds all of `batch` or nothing, and deletes what `retention` no longer allows.
    pub fn save(&self, batch: &Batch, retention: Retention) -> Result<(), Error> {
        self.transact(|transaction| {
            write::add_events(transaction, batch)?;
            write::add_to_buckets(transaction, batch)?;
            prune::prune(transaction, retention)
        })
    }

    /// A damaged file is set aside, and `work` runs again on a new one.
    pub fn transact<T>(&self, work: impl Fn(&Transaction) -> rusqlite::Result<T>) -> Result<T, Error> {
        let outcome = match self.open_and_run(&work) {
            Err(DatabaseError::Sqlite(error)) if is_damage(&error) => {
                let aside = self.path.with_extension("damaged.db");
                tracing::warn!("the activity record is damaged, and is moved to {}", aside.display());
                fs::rename(&self.path, aside).map_err(Into::into).and_then(|()| self.open_and_run(&work))
            }
            outcome => outcome,
        };
        outcome.map_err(|error| Error(format!("cannot use {}: {error}", self.path.display())))
    }

    fn open_and_run<T>(
        &self,
        work: impl Fn(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T, DatabaseError> {
        // A hub whose data directory was deleted is about to exit, and must not bring it back.
        self.path.parent().map(Path::metadata).transpose()?;
        // SQLite would let others read a file that it creates.
        let is_new = yard_os::fs::open_private(&self.path)?.metadata()?.len() == 0;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(&self.path, flags)?;
        // Sorting must not need a writable temporary folder.
        connection.pragma_update(None, "temp_store", "MEMORY")?;
        if is_new {
            // The file then shrinks when events are deleted.
            connection.pragma_update(None, "auto_vacuum", "FULL")?;
        }
        let transaction = connection.transaction()?;
        match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => transaction.execute_batch(SCHEMA)?,
            1 => transaction.execute_batch(FROM_VERSION_1)?,
            SCHEMA_VERSION => {}
            _ => return Err(DatabaseError::TooNew),
        }
        let old_file = self.path.with_extension("jsonl");
        let old_lines = fs::read(&old_file).ok();
        old_lines.iter().try_for_each(|lines| import::import_jsonl(&transaction, lines))?;
        let answer = work(&transaction)?;
        transaction.commit()?;
        if old_lines.is_some() {
            _ = fs::remove_file(old_file);
        }
        Ok(answer)
    }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
