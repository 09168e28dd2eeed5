//! The latest calls and actions.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    /// The server's result had `isError`.
    ToolError,
    Failed,
    Cancelled,
}

impl Outcome {
    pub const ALL: [Outcome; 4] = [Outcome::Ok, Outcome::ToolError, Outcome::Failed, Outcome::Cancelled];

    pub fn is_error(self) -> bool {
        matches!(self, Outcome::ToolError | Outcome::Failed)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Call,
    Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub kind: Kind,
    /// Who called or acted.
    pub client: Arc<str>,
    pub server: Option<Arc<str>>,
    /// The tool or the action.
    pub name: Arc<str>,
    pub outcome: Outcome,
    /// How long a call took.
    pub micros: Option<u64>,
    /// Why an action failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub struct ActivityQuery {
    pub server: Option<String>,
    pub client: Option<String>,
    pub outcome: Option<Outcome>,
    /// A substring of a name or an error, ignoring case.
    pub text: Option<String>,
    pub limit: usize,
}

impl Default for ActivityQuery {
    fn default() -> Self {
        ActivityQuery { server: None, client: None, outcome: None, text: None, limit: 200 }
    }
}

impl ActivityQuery {
    fn matches(&self, event: &Event) -> bool {
        let texts =
            [Some(&*event.client), event.server.as_deref(), Some(&event.name), event.error.as_deref()];
        let mentions =
            |wanted: String| texts.iter().flatten().any(|text| text.to_lowercase().contains(&wanted));
        self.server.as_deref().is_none_or(|server| event.server.as_deref() == Some(server))
            && self.client.as_deref().is_none_or(|client| &*event.client == client)
            && self.outcome.is_none_or(|outcome| event.outcome == outcome)
            && self.text.as_deref().map(str::to_lowercase).is_none_or(mentions)
    }
}

/// Separate ring buffers for successful calls, other calls and actions, so that many successes evict no failure.
pub(crate) struct Activity([Ring; 3]);

struct Ring {
    events: VecDeque<Event>,
    capacity: usize,
    unsaved: usize,
}

impl Default for Activity {
    fn default() -> Self {
        Activity([2000, 1000, 1000].map(|capacity| Ring { events: VecDeque::new(), capacity, unsaved: 0 }))
    }
}

impl Activity {
    pub fn push(&mut self, event: Event) {
        let [good_calls, other_calls, actions] = &mut self.0;
        let ring = match (event.kind, event.outcome) {
            (Kind::Call, Outcome::Ok) => good_calls,
            (Kind::Call, _) => other_calls,
            (Kind::Action, _) => actions,
        };
        if ring.events.len() == ring.capacity {
            ring.events.pop_front();
        }
        ring.events.push_back(event);
        ring.unsaved = ring.events.len().min(ring.unsaved + 1);
    }

    pub fn find(&self, query: &ActivityQuery) -> Vec<Event> {
        let newest = self
            .0
            .iter()
            .flat_map(|ring| ring.events.iter().rev().filter(|event| query.matches(event)).take(query.limit));
        let mut found: Vec<_> = newest.cloned().collect();
        found.sort_by_key(|event| std::cmp::Reverse(event.at));
        found.truncate(query.limit);
        found
    }

    /// The events since the last save, or with `all` every event. They then count as saved.
    pub fn take_unsaved(&mut self, all: bool) -> impl Iterator<Item = &Event> {
        self.0.iter_mut().flat_map(move |ring| {
            let unsaved = std::mem::take(&mut ring.unsaved);
            ring.events.range(if all { 0 } else { ring.events.len() - unsaved }..)
        })
    }
}
