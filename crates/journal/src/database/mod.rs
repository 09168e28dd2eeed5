//! The database of calls and actions: `activity.db`, or the replicas' PostgreSQL. All of it blocks.

mod import;
mod prune;
mod read;
mod write;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use yard_api::Error;
use yard_sql::{Postgres, Schema, Sqlite, Transaction};

use crate::batch::Batch;
pub use prune::Retention;
pub use read::FilterChoices;
pub(crate) use read::{filter_choices, find, history};

static SCHEMA: Schema = Schema {
    name: "activity",
    migrations: &[include_str!("migrations/1_events.sql"), include_str!("migrations/2_users.sql")],
};

pub(crate) struct Database(yard_sql::Database);

impl Database {
    pub fn in_folder(data_dir: &Path) -> Database {
        Database(yard_sql::Database::Sqlite(Sqlite { path: data_dir.join("activity.db"), schema: &SCHEMA }))
    }

    pub fn shared(server: &Arc<Postgres>) -> Result<Database, Error> {
        server.migrate(&SCHEMA).map_err(Error::new)?;
        Ok(Database(yard_sql::Database::Postgres(server.clone())))
    }

    /// Adds all of `batch` or nothing, and deletes what `retention` no longer allows.
    pub fn save(&self, batch: &Batch, retention: Retention) -> Result<(), Error> {
        self.transact(|transaction| {
            transaction.lock("mcpyard activity")?;
            write::add_events(transaction, batch)?;
            write::add_to_buckets(transaction, batch)?;
            prune::prune(transaction, retention)
        })
    }

    /// A damaged file is set aside, and `work` runs again on a new one.
    pub fn transact<T>(&self, work: impl Fn(&Transaction) -> yard_sql::Result<T>) -> Result<T, Error> {
        let outcome = match &self.0 {
            yard_sql::Database::Sqlite(file) => match run_on_file(file, &work) {
                Err(error) if error.is_damage() => {
                    let aside = file.path.with_extension("damaged.db");
                    tracing::warn!("the activity record is damaged, and is moved to {}", aside.display());
                    fs::rename(&file.path, aside).map_err(Into::into).and_then(|()| run_on_file(file, &work))
                }
                outcome => outcome,
            },
            shared => shared.transact(work),
        };
        outcome.map_err(|error| Error(self.0.explain(error)))
    }
}

fn run_on_file<T>(file: &Sqlite, work: impl Fn(&Transaction) -> yard_sql::Result<T>) -> yard_sql::Result<T> {
    let old_file = file.path.with_extension("jsonl");
    let old_lines = fs::read(&old_file).ok();
    let answer = file.transact(|transaction| {
        old_lines.iter().try_for_each(|lines| import::import_jsonl(transaction, lines))?;
        work(transaction)
    })?;
    if old_lines.is_some() {
        _ = fs::remove_file(old_file);
    }
    Ok(answer)
}

/// Copies a single hub's record into an empty database. It blocks.
pub fn copy_activity(data_dir: &Path, to: &Arc<Postgres>) -> Result<(), Error> {
    Database::shared(to)?;
    let tables = ["series", "events", "names", "buckets"];
    Database::in_folder(data_dir).transact(|source| {
        to.transact(|target| tables.iter().try_for_each(|table| target.copy_table(source, table)))
    })
}
