//! `sessions.json`: what HTTP sessions of the older era have asked to hear, and which of them have
//! ended, for the next hub to honour. A `connect` session's front keeps that for it.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use yard_wire::era::LogLevel;

use super::Session;
use crate::Hub;
use crate::client::{Kind, OwnerId};
use crate::stable_id::stable_id;

const MOST_SESSIONS: usize = 1024;
const MOST_ENDED: usize = 10_000;
/// Of the URIs of one session.
const MOST_BYTES: usize = 16 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Wishes {
    /// Oldest first.
    sessions: IndexMap<String, Wish>,
    /// A session's id is enough to open it again, unless it is among these. Oldest first.
    #[serde(default)]
    ended: IndexSet<OwnerId>,
}

impl yard_os::fs::Document for Wishes {
    const FORMAT: u32 = 1;
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wish {
    pub log_level: Option<LogLevel>,
    pub subscriptions: Vec<String>,
}

impl Hub {
    /// Its client has ended the HTTP session with this id.
    pub fn note_session_end(&self, id: &str) {
        self.wishes.change(|Wishes { sessions, ended }| {
            if ended.len() >= MOST_ENDED {
                ended.drain(..MOST_ENDED / 4);
            }
            sessions.shift_remove(&format!("{:x}", stable_id(id)));
            ended.insert(stable_id(id))
        });
    }

    pub fn has_session_ended(&self, id: &str) -> bool {
        self.wishes.read(|wishes| wishes.ended.contains(&stable_id(id)))
    }
}

impl Session {
    fn wish_key(&self) -> Option<String> {
        let owner = &self.client.session;
        (self.client.kind == Kind::Key && owner.is_session).then(|| format!("{:x}", owner.id))
    }

    pub(super) fn stored_wish(&self) -> Option<Wish> {
        let key = self.wish_key()?;
        self.hub.wishes.read(|wishes| wishes.sessions.get(&key).cloned())
    }

    /// After a change of the log level or of the subscriptions.
    pub(super) fn store_wish(&self) {
        self.note_news();
        let Some(key) = self.wish_key() else { return };
        let (state, mut bytes) = (self.state.lock(), 0);
        let fitting = state.subscriptions.keys().take_while(|uri| {
            bytes += uri.len();
            bytes <= MOST_BYTES
        });
        let log_level = state.profile.as_ref().and_then(|profile| profile.log_level);
        let wish = Wish { log_level, subscriptions: fitting.cloned().collect() };
        self.hub.wishes.change(|Wishes { sessions, .. }| {
            let before = sessions.shift_remove(&key).unwrap_or_default();
            if wish != Wish::default() {
                sessions.drain(..sessions.len().saturating_sub(MOST_SESSIONS - 1));
                sessions.insert(key, wish.clone());
            }
            wish != before
        });
    }
}
