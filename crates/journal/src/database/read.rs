//! Queries. A filter looks at series, of which there are few, and reads only the events that it returns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;
use jiff::Timestamp;
use rusqlite::{Connection, Result, Row};
use yard_api::{Activity, ActivityQuery, Event, EventKind, Outcome};

use super::prune::oldest_millis;
use crate::history::{Bucket, History};

/// Each session may be a client of its own, and a menu of thousands would help nobody.
const MAX_CLIENT_CHOICES: i64 = 100;
const MAX_SERVER_CHOICES: i64 = 2000;

/// About how many events can be read in order for the cost of looking up one series.
const EVENTS_PER_SEEK: usize = 10;

/// The id of a matching series' newest event, and its own.
type Candidate = (i64, i64);

/// The names that were active last, in alphabetical order.
#[derive(Default)]
pub struct FilterChoices {
    pub servers: Vec<String>,
    pub clients: Vec<String>,
}

pub(crate) fn find(database: &Connection, query: &ActivityQuery) -> Result<Activity> {
    let ids = newest_ids(database, query, query.limit.saturating_add(1))?;
    let mut read = database.prepare(
        "SELECT events.id, at_millis, micros, is_action, client, server, name, called_as, outcome, error, user_name
         FROM events JOIN series ON series.id = events.series WHERE events.id = ?",
    )?;
    let events = ids.iter().take(query.limit).map(|id| read.query_one([id], event)).collect::<Result<_>>()?;
    let since = oldest_millis(database)?.map(timestamp);
    Ok(Activity { events, has_more: ids.len() > query.limit, since, warning: None })
}

/// The ids of the newest `count` events that match, highest first.
fn newest_ids(database: &Connection, query: &ActivityQuery, count: usize) -> Result<Vec<i64>> {
    let (before, limit) = (query.before.unwrap_or(i64::MAX), i64::try_from(count).unwrap_or(i64::MAX));
    let (outcome, text) = (query.outcome.map(|it| it as u8), query.text.as_deref().map(str::to_lowercase));
    if let (None, None, None, None, None) = (&query.user, &query.server, &query.client, outcome, &text) {
        let mut all = database.prepare("SELECT id FROM events WHERE id < ? ORDER BY id DESC LIMIT ?")?;
        return all.query_map([before, limit], |row| row.get(0))?.collect();
    }
    let mut matching = database.prepare(
        "SELECT last, id FROM series WHERE first < ?1 AND (?2 IS NULL OR outcome = ?2)
         AND (?3 IS NULL OR client = ?3 OR instr(client, ?3 || ' (') = 1)
         AND (?4 IS NULL OR server = ?4) AND (?5 IS NULL OR instr(words, ?5))
         AND (?6 IS NULL OR user_name = ?6)",
    )?;
    let values = (before, outcome, &query.client, &query.server, text, &query.user);
    let series: Vec<Candidate> = matching.query_map(values, |row| row.try_into())?.collect::<Result<_>>()?;
    let found = scan_latest(database, &series, before, count)?;
    if found.len() == count { Ok(found) } else { merge_series(database, series.into(), before, count) }
}

/// Where matches are dense, the first few events have enough of them. It gives up before it has cost as much as
/// [`merge_series`] would.
fn scan_latest(database: &Connection, series: &[Candidate], before: i64, count: usize) -> Result<Vec<i64>> {
    let wanted: HashSet<_> = series.iter().map(|(_, id)| *id).collect();
    let mut latest = database.prepare("SELECT id, series FROM events WHERE id < ? ORDER BY id DESC")?;
    let rows = latest.query_map([before], |row| <(i64, i64)>::try_from(row))?;
    let matches = rows
        .take(series.len() * EVENTS_PER_SEEK)
        .filter_map(|row| row.map(|(id, series)| wanted.contains(&series).then_some(id)).transpose());
    matches.take(count).collect()
}

/// Reads each series from its index, the most recent first, until none can have a newer event than those found.
fn merge_series(
    database: &Connection,
    mut series: BinaryHeap<Candidate>,
    before: i64,
    count: usize,
) -> Result<Vec<i64>> {
    let mut events_of =
        database.prepare("SELECT id FROM events WHERE series = ? AND id > ? AND id < ? ORDER BY id DESC")?;
    let mut newest = BinaryHeap::<Reverse<i64>>::new();
    let to_beat = |newest: &BinaryHeap<Reverse<i64>>| match newest.peek() {
        Some(Reverse(lowest)) if newest.len() == count => *lowest,
        _ => 0,
    };
    while let Some((_, id)) = series.pop().filter(|(last, _)| *last > to_beat(&newest)) {
        for event in events_of.query_map([id, to_beat(&newest), before], |row| row.get(0))? {
            let event = event?;
            if event <= to_beat(&newest) {
                break;
            }
            if newest.len() == count {
                newest.pop();
            }
            newest.push(Reverse(event));
        }
    }
    Ok(newest.into_sorted_vec().into_iter().map(|Reverse(id)| id).collect())
}

fn event(row: &Row) -> Result<Event> {
    let optional = |column| row.get(column).map(|text: String| Some(text).filter(|text| !text.is_empty()));
    let kind = if row.get("is_action")? { EventKind::Action } else { EventKind::Call };
    let outcome = Outcome::ALL.get(usize::from(row.get::<_, u8>("outcome")?));
    Ok(Event {
        id: row.get("id")?,
        at: timestamp(row.get("at_millis")?),
        kind,
        user: optional("user_name")?,
        client: row.get("client")?,
        server: optional("server")?,
        name: row.get("name")?,
        called_as: optional("called_as")?,
        outcome: outcome.copied().unwrap_or(Outcome::Failed),
        micros: (kind == EventKind::Call).then_some(row.get::<_, i64>("micros")?.cast_unsigned()),
        error: optional("error")?,
    })
}

fn timestamp(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

pub(crate) fn filter_choices(database: &Connection) -> Result<FilterChoices> {
    let mut names = database.prepare(
        "SELECT name FROM (SELECT name FROM names WHERE role = ? AND name != '' ORDER BY last DESC LIMIT ?)
         ORDER BY name",
    )?;
    let mut of = |role, limit| names.query_map((role, limit), |row| row.get(0))?.collect::<Result<_>>();
    Ok(FilterChoices {
        servers: of("server", MAX_SERVER_CHOICES)?,
        clients: of("client", MAX_CLIENT_CHOICES)?,
    })
}

pub(crate) fn history(database: &Connection, server: Option<&str>) -> Result<History> {
    let mut history = History::ending(Timestamp::now());
    let mut buckets = database.prepare(
        "SELECT server, start, calls, errors, total_micros, slowest_micros FROM buckets
         WHERE ?1 IS NULL OR server = ?1",
    )?;
    let mut rows = buckets.query([server])?;
    while let Some(row) = rows.next()? {
        let figure = |column: usize| row.get(column).map(i64::cast_unsigned);
        let bucket = Bucket {
            start: Timestamp::from_second(row.get(1)?).unwrap_or_default(),
            calls: figure(2)?,
            errors: figure(3)?,
            total_micros: figure(4)?,
            slowest_micros: figure(5)?,
        };
        history.add(row.get_ref(0)?.as_str()?, &bucket);
    }
    Ok(history)
}
