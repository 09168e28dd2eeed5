//! One way to run a query on SQLite or on PostgreSQL, so that each is written once. All of it blocks.
//!
//! A query numbers its parameters `?1`, `?2`, and keeps to the SQL that both have. A value is an integer or a text.

mod postgres;
mod sqlite;
mod transaction;
mod values;

use std::sync::Arc;

pub use postgres::Postgres;
pub use sqlite::Sqlite;
pub use transaction::Transaction;
pub use values::{Param, Row};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a newer mcpyard wrote it. Upgrade mcpyard")]
    TooNew,
    #[error(
        "the database cannot be used ({0}). Check that it runs and that its URL is right, then try again"
    )]
    Postgres(String),
}

impl Error {
    pub fn is_damage(&self) -> bool {
        use rusqlite::ErrorCode::{DatabaseCorrupt, NotADatabase};
        matches!(self, Error::Sqlite(it) if matches!(it.sqlite_error_code(), Some(DatabaseCorrupt | NotADatabase)))
    }
}

/// One part's tables. Each migration runs once, in order, and is written for SQLite.
pub struct Schema {
    pub name: &'static str,
    pub migrations: &'static [&'static str],
}

impl Schema {
    fn after(&self, version: i64) -> Result<&'static [&'static str]> {
        usize::try_from(version).ok().and_then(|version| self.migrations.get(version..)).ok_or(Error::TooNew)
    }
}

#[derive(Clone)]
pub enum Database {
    Sqlite(Sqlite),
    Postgres(Arc<Postgres>),
}

impl Database {
    /// All of `work` holds, or none of it.
    pub fn transact<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        match self {
            Database::Sqlite(file) => file.transact(work),
            Database::Postgres(server) => server.transact(work),
        }
    }

    /// `cause` as a message that says which database it is about.
    pub fn explain(&self, cause: impl std::fmt::Display) -> String {
        match self {
            Database::Sqlite(file) => format!("cannot use {}: {cause}", file.path.display()),
            Database::Postgres(_) => cause.to_string(),
        }
    }
}
