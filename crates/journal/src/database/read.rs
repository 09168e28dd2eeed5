//! Queries. A filter looks at series, of which there are few, and reads only the events that it returns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashSet;
use jiff::Timestamp;
use yard_api::{Activity, ActivityQuery, Event, EventKind, Outcome};
use yard_sql::{Result, Row, Transaction, params};

use super::prune::oldest_millis;
use crate::history::{Bucket, History};

/// Each session may be a client of its own, and a menu of thousands would help nobody.
const MAX_CLIENT_CHOICES: i64 = 100;
const MAX_SERVER_CHOICES: i64 = 2000;

/// About how many events can be read in order for the cost of looking up one series.
const EVENTS_PER_SEEK: usize = 10;
const EVENTS_PER_SCAN: usize = 500;

/// The id of a matching series' newest event, and its own.
type Candidate = (i64, i64);

/// The names that were active last, in alphabetical order.
#[derive(Default)]
pub struct FilterChoices {
    pub servers: Vec<String>,
    pub clients: Vec<String>,
}

pub(crate) fn find(database: &Transaction, query: &ActivityQuery) -> Result<Activity> {
    let ids = newest_ids(database, query, query.limit.saturating_add(1))?;
    // No event has the id 0, and a list must not be empty.
    let shown: String = ids.iter().take(query.limit).map(|id| format!(", {id}")).collect();
    let read = format!(
        "SELECT events.id, at_millis, micros, is_action, client, server, name, called_as, outcome, error, user_name
         FROM events JOIN series ON series.id = events.series WHERE events.id IN (0{shown}) ORDER BY events.id DESC"
    );
    let events = database.query(&read, &[])?.iter().map(event).collect();
    let since = oldest_millis(database)?.map(timestamp);
    Ok(Activity { events, has_more: ids.len() > query.limit, since, warning: None })
}

fn ids(rows: Vec<Row>) -> Vec<i64> {
    rows.iter().map(|row| row.integer(0)).collect()
}

/// The ids of the newest `count` events that match, highest first.
fn newest_ids(database: &Transaction, query: &ActivityQuery, count: usize) -> Result<Vec<i64>> {
    let (before, limit) = (query.before.unwrap_or(i64::MAX), i64::try_from(count).unwrap_or(i64::MAX));
    let (outcome, text) = (query.outcome.map(|it| it as i64), query.text.as_deref().map(str::to_lowercase));
    let [user, server, client, text] =
        [&query.user, &query.server, &query.client, &text].map(Option::as_deref);
    if let (None, None, None, None, None) = (user, server, client, outcome, text) {
        return database
            .query("SELECT id FROM events WHERE id < ?1 ORDER BY id DESC LIMIT ?2", params![before, limit])
            .map(ids);
    }
    let matching = "SELECT last, id FROM series WHERE first < ?1 AND (?2 IS NULL OR outcome = ?2)
        AND (?3 IS NULL OR client = ?3 OR substr(client, 1, length(?3) + 2) = ?3 || ' (') AND (?4 IS NULL OR server = ?4)
        AND (coalesce(?5, '') = '' OR replace(words, ?5, '') != words) AND (?6 IS NULL OR user_name = ?6)";
    let rows = database.query(matching, params![before, outcome, client, server, text, user])?;
    let series: Vec<Candidate> = rows.iter().map(|row| (row.integer(0), row.integer(1))).collect();
    let found = scan_latest(database, &series, before, count)?;
    if found.len() == count { Ok(found) } else { merge_series(database, series.into(), before, count) }
}

/// Where matches are dense, the first few events have enough of them. It gives up before it has cost as much as
/// [`merge_series`] would.
fn scan_latest(
    database: &Transaction,
    series: &[Candidate],
    mut before: i64,
    count: usize,
) -> Result<Vec<i64>> {
    let (wanted, mut found) = (series.iter().map(|(_, id)| *id).collect::<HashSet<_>>(), Vec::new());
    let latest = "SELECT id, series FROM events WHERE id < ?1 ORDER BY id DESC LIMIT ?2";
    for _ in 0..series.len() * EVENTS_PER_SEEK / EVENTS_PER_SCAN {
        let rows = database.query(latest, params![before, EVENTS_PER_SCAN as i64])?;
        found.extend(rows.iter().filter(|row| wanted.contains(&row.integer(1))).map(|row| row.integer(0)));
        let Some(oldest) = rows.last().filter(|_| found.len() < count) else { break };
        before = oldest.integer(0);
    }
    found.truncate(count);
    Ok(found)
}

/// Reads each series from its index, the most recent first, until none can have a newer event than those found.
fn merge_series(
    database: &Transaction,
    mut series: BinaryHeap<Candidate>,
    before: i64,
    count: usize,
) -> Result<Vec<i64>> {
    let events_of =
        "SELECT id FROM events WHERE series = ?1 AND id > ?2 AND id < ?3 ORDER BY id DESC LIMIT ?4";
    let (mut newest, limit) = (BinaryHeap::<Reverse<i64>>::new(), i64::try_from(count).unwrap_or(i64::MAX));
    let to_beat = |newest: &BinaryHeap<Reverse<i64>>| match newest.peek() {
        Some(Reverse(lowest)) if newest.len() == count => *lowest,
        _ => 0,
    };
    while let Some((_, id)) = series.pop().filter(|(last, _)| *last > to_beat(&newest)) {
        for event in ids(database.query(events_of, params![id, to_beat(&newest), before, limit])?) {
            newest.push(Reverse(event));
            if newest.len() > count {
                newest.pop();
            }
        }
    }
    Ok(newest.into_sorted_vec().into_iter().map(|Reverse(id)| id).collect())
}

fn event(row: &Row) -> Event {
    let optional = |column| Some(row.text(column)).filter(|text| !text.is_empty()).map(String::from);
    let kind = if row.integer(3) != 0 { EventKind::Action } else { EventKind::Call };
    Event {
        id: row.integer(0),
        at: timestamp(row.integer(1)),
        micros: (kind == EventKind::Call).then_some(row.integer(2).cast_unsigned()),
        kind,
        client: row.text(4).into(),
        server: optional(5),
        name: row.text(6).into(),
        called_as: optional(7),
        outcome: Outcome::ALL.get(row.integer(8) as usize).copied().unwrap_or(Outcome::Failed),
        error: optional(9),
        user: optional(10),
    }
}

fn timestamp(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

pub(crate) fn filter_choices(database: &Transaction) -> Result<FilterChoices> {
    let of = |role: &str, limit: i64| {
        let rows = database.query(
            "SELECT name FROM names WHERE role = ?1 AND name != '' ORDER BY last DESC LIMIT ?2",
            params![role, limit],
        )?;
        let mut names: Vec<_> = rows.iter().map(|row| row.text(0).to_owned()).collect();
        names.sort();
        Ok::<_, yard_sql::Error>(names)
    };
    Ok(FilterChoices {
        servers: of("server", MAX_SERVER_CHOICES)?,
        clients: of("client", MAX_CLIENT_CHOICES)?,
    })
}

pub(crate) fn history(database: &Transaction, server: Option<&str>) -> Result<History> {
    let mut history = History::ending(Timestamp::now());
    let buckets = "SELECT server, start, calls, errors, total_micros, slowest_micros FROM buckets WHERE ?1 IS NULL OR server = ?1";
    database.for_each(buckets, params![server], |row| {
        let [calls, errors, total_micros, slowest_micros] =
            [2, 3, 4, 5].map(|column| row.integer(column).cast_unsigned());
        let start = Timestamp::from_second(row.integer(1)).unwrap_or_default();
        history.add(row.text(0), &Bucket { start, calls, errors, total_micros, slowest_micros });
        Ok(())
    })?;
    Ok(history)
}
