//! Calls and actions on their way to the database.
//!
//! Most events differ from an earlier one only in their time and duration. All else about them is a [`Series`], which
//! is kept once, both here and in the database.

use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexSet};
use yard_api::{EventKind, Outcome};

/// Several seconds of the most calls that a hub can carry. Only a disk that fails or hangs lets a batch grow so far.
const MAX_EVENTS: usize = 500_000;
const MAX_SERIES: usize = 20_000;

/// A text that does not apply is empty.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Series<Text> {
    pub kind: EventKind,
    pub user: Text,
    pub client: Text,
    pub server: Text,
    pub name: Text,
    pub called_as: Text,
    pub outcome: Outcome,
    pub error: Text,
}

impl<Text> Series<Text> {
    fn map<'a, Other>(&'a self, convert: impl Fn(&'a Text) -> Other) -> Series<Other> {
        let [user, client, server, name, called_as, error] =
            [&self.user, &self.client, &self.server, &self.name, &self.called_as, &self.error].map(convert);
        Series { kind: self.kind, user, client, server, name, called_as, outcome: self.outcome, error }
    }
}

impl Equivalent<Series<Box<str>>> for Series<&str> {
    fn equivalent(&self, owned: &Series<Box<str>>) -> bool {
        *self == owned.map(|text| &**text)
    }
}

pub(crate) struct Occurrence {
    /// Its place in [`Batch::series`].
    pub series: usize,
    pub at_millis: i64,
    pub micros: i64,
}

#[derive(Default)]
pub(crate) struct Batch {
    pub series: IndexSet<Series<Box<str>>, RandomState>,
    pub events: Vec<Occurrence>,
    /// How many events found no room.
    pub dropped: u64,
}

impl Batch {
    pub fn push(&mut self, series: Series<&str>, at_millis: i64, micros: i64) {
        if self.events.len() >= MAX_EVENTS || self.series.len() >= MAX_SERIES {
            self.dropped += 1;
        } else {
            self.push_unbounded(series, at_millis, micros);
        }
    }

    pub fn push_unbounded(&mut self, series: Series<&str>, at_millis: i64, micros: i64) {
        let known = self.series.get_index_of(&series);
        let series = known.unwrap_or_else(|| self.series.insert_full(series.map(|&text| text.into())).0);
        self.events.push(Occurrence { series, at_millis, micros });
    }

    pub fn append(&mut self, later: Batch) {
        if self.events.is_empty() {
            *self = later;
            return;
        }
        for event in later.events {
            self.push(later.series[event.series].map(|text| &**text), event.at_millis, event.micros);
        }
        self.dropped += later.dropped;
    }
}
