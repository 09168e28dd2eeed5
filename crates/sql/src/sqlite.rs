//! A file that is open only during a transaction, so that it costs an idle hub no memory and a starting one no time.

use std::path::{Path, PathBuf};

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{OpenFlags, ToSql, params_from_iter};

use crate::transaction::Backend;
use crate::values::Cell;
use crate::{Param, Result, Row, Schema, Transaction};

#[derive(Clone)]
pub struct Sqlite {
    pub path: PathBuf,
    pub schema: &'static Schema,
}

impl Sqlite {
    pub fn transact<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        // A hub whose data directory was deleted is about to exit, and must not bring it back.
        self.path.parent().map(Path::metadata).transpose()?;
        // SQLite would let others read a file that it creates.
        let is_new = yard_os::fs::open_private(&self.path)?.metadata()?.len() == 0;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = rusqlite::Connection::open_with_flags(&self.path, flags)?;
        // Sorting must not need a writable temporary folder.
        connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON")?;
        if is_new {
            // The file then shrinks when rows are deleted.
            connection.pragma_update(None, "auto_vacuum", "FULL")?;
        }
        let transaction = connection.transaction()?;
        let pending =
            self.schema.after(transaction.pragma_query_value(None, "user_version", |row| row.get(0))?)?;
        if !pending.is_empty() {
            pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
            transaction.pragma_update(None, "user_version", self.schema.migrations.len() as i64)?;
        }
        let answer = work(&Transaction(&*transaction))?;
        transaction.commit()?;
        Ok(answer)
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        match self {
            Param::Integer(value) => value.to_sql(target),
            Param::Text(value) => value.to_sql(target),
        }
    }
}

impl Backend for rusqlite::Connection {
    fn lock(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn file_bytes(&self) -> Result<Option<u64>> {
        let pragma = |name| self.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).map(u64::from);
        Ok(Some((pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?))
    }

    fn for_each(
        &self,
        statement: &str,
        params: &[Param],
        take: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.prepare_cached(statement)?;
        let width = statement.column_count();
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()? {
            let cell = |column| match row.get_ref_unwrap(column) {
                ValueRef::Integer(value) => Cell::Integer(value),
                ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
                _ => Cell::Null,
            };
            take(Row((0..width).map(cell).collect()))?;
        }
        Ok(())
    }
}
