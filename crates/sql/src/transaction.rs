//! The queries of one transaction.

use crate::{Param, Result, Row};

/// Both databases bound the parameters of a statement.
const PARAMS_PER_INSERT: usize = 2000;

pub struct Transaction<'a>(pub(crate) &'a dyn Backend);

/// What the two databases do differently.
pub(crate) trait Backend {
    fn for_each(
        &self,
        statement: &str,
        params: &[Param],
        take: &mut dyn FnMut(Row) -> Result<()>,
    ) -> Result<()>;
    fn lock(&self, name: &str) -> Result<()>;
    fn file_bytes(&self) -> Result<Option<u64>>;
}

impl Transaction<'_> {
    pub fn query(&self, statement: &str, params: &[Param]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.for_each(statement, params, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// SQLite then holds only one row in memory.
    pub fn for_each(
        &self,
        statement: &str,
        params: &[Param],
        mut take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        self.0.for_each(statement, params, &mut take)
    }

    pub fn execute(&self, statement: &str, params: &[Param]) -> Result<()> {
        self.query(statement, params).map(drop)
    }

    /// The first column of the first row.
    pub fn integer(&self, statement: &str, params: &[Param]) -> Result<Option<i64>> {
        Ok(self.query(statement, params)?.first().and_then(|row| row.maybe_integer(0)))
    }

    /// Inserts rows of `width` values each, in few statements.
    pub fn insert(&self, table: &str, width: usize, values: &[Param]) -> Result<()> {
        let mut statement = (0, String::new());
        for chunk in values.chunks(PARAMS_PER_INSERT / width * width) {
            if statement.0 != chunk.len() {
                let marks: Vec<_> = (1..=chunk.len()).map(|number| format!("?{number}")).collect();
                let rows: Vec<_> = marks.chunks(width).map(|row| row.join(",")).collect();
                statement = (chunk.len(), format!("INSERT INTO {table} VALUES ({})", rows.join("),(")));
            }
            self.execute(&statement.1, chunk)?;
        }
        Ok(())
    }

    /// Adds all rows that `source` has in its table of the same name.
    pub fn copy_table(&self, source: &Transaction, table: &str) -> Result<()> {
        let mut rows = Vec::new();
        let flush = |rows: &mut Vec<Row>| {
            let width = rows.first().map_or(1, |row| row.0.len());
            self.insert(table, width, &Vec::from_iter(std::mem::take(rows).iter().flat_map(Row::params)))
        };
        source.for_each(&format!("SELECT * FROM {table}"), &[], |row| {
            rows.push(row);
            if rows.len() < PARAMS_PER_INSERT { Ok(()) } else { flush(&mut rows) }
        })?;
        flush(&mut rows)
    }

    /// Keeps out every other transaction that asks for this name, until this one ends. SQLite has one writer anyway.
    pub fn lock(&self, name: &str) -> Result<()> {
        self.0.lock(name)
    }

    /// How much of an SQLite file is in use.
    pub fn file_bytes(&self) -> Result<Option<u64>> {
        self.0.file_bytes()
    }
}
