//! Deletes the oldest events, for their age or for room.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Result};

/// Pruning reads every series, so it waits until this share of the allowed age is overdue: an hour in 30 days.
const AGE_SLACK: i64 = 720;
/// Pruning for room deletes one in so many events at a time.
const SIZE_STEP: i64 = 200;
/// The charts show one day.
const BUCKET_AGE_SECONDS: i64 = 25 * 3600;

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub max_age: Duration,
    pub max_bytes: u64,
}

impl Retention {
    /// Until the server file has been read, nothing may be deleted.
    pub(crate) const UNLIMITED: Retention = Retention { max_age: Duration::MAX, max_bytes: u64::MAX };
}

pub(super) fn prune(database: &Connection, Retention { max_age, max_bytes }: Retention) -> Result<()> {
    let (now, max_age) = (Timestamp::now(), i64::try_from(max_age.as_millis()).unwrap_or(i64::MAX));
    let cutoff = now.as_millisecond().saturating_sub(max_age);
    if oldest_millis(database)?.is_some_and(|at| at < cutoff.saturating_sub(max_age / AGE_SLACK)) {
        let first_kept = "SELECT id FROM events WHERE at_millis >= ? ORDER BY id LIMIT 1";
        let first_kept = database.query_one(first_kept, [cutoff], |row| row.get(0)).optional()?;
        delete_before(database, first_kept.unwrap_or(i64::MAX))?;
    }
    database.execute("DELETE FROM buckets WHERE start < ?", [now.as_second() - BUCKET_AGE_SECONDS])?;
    while used_bytes(database)? > max_bytes {
        let step = "SELECT first + (last - first) / ? + 1
                    FROM (SELECT min(id) AS first FROM events), (SELECT max(id) AS last FROM events)";
        let Some(first_kept) = database.query_one(step, [SIZE_STEP], |row| row.get(0))? else { break };
        delete_before(database, first_kept)?;
    }
    Ok(())
}

pub(super) fn oldest_millis(database: &Connection) -> Result<Option<i64>> {
    database.query_one("SELECT at_millis FROM events ORDER BY id LIMIT 1", [], |row| row.get(0)).optional()
}

fn used_bytes(database: &Connection) -> Result<u64> {
    let pragma = |name| database.pragma_query_value(None, name, |row| row.get::<_, u32>(0)).map(u64::from);
    Ok((pragma("page_count")? - pragma("freelist_count")?) * pragma("page_size")?)
}

fn delete_before(database: &Connection, id: i64) -> Result<()> {
    database.execute("DELETE FROM events WHERE id < ?", [id])?;
    database.execute("DELETE FROM series WHERE last < ?", [id])?;
    database.execute("DELETE FROM names WHERE last < ?", [id]).map(drop)
}
