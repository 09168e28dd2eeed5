//! `sessions.json`: the log level and subscriptions of each HTTP session, and which sessions were deleted, for the
//! next hub. The stdio proxy keeps the same for its own session.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use yard_auth::{OwnerId, PrincipalKind};
use yard_store::stable_id;
use yard_wire::era::LogLevel;

use super::Session;

const MAX_SESSIONS: usize = 1024;
const MAX_ENDED: usize = 10_000;
/// Of the URIs of one session.
const MAX_BYTES: usize = 16 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SessionPrefs {
    /// Oldest first.
    sessions: IndexMap<String, Prefs>,
    /// A session's id is enough to open it again, unless it is among these. Oldest first.
    #[serde(default)]
    ended: IndexSet<OwnerId>,
}

impl yard_os::fs::Document for SessionPrefs {
    const FORMAT: u32 = 1;
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Prefs {
    pub log_level: Option<LogLevel>,
    pub subscriptions: Vec<String>,
}

impl SessionPrefs {
    pub fn mark_deleted(&mut self, id: &str) -> bool {
        if self.ended.len() >= MAX_ENDED {
            self.ended.drain(..MAX_ENDED / 4);
        }
        self.sessions.shift_remove(&format!("{:x}", stable_id(id)));
        self.ended.insert(stable_id(id))
    }

    pub fn is_deleted(&self, id: &str) -> bool {
        self.ended.contains(&stable_id(id))
    }
}

impl Session {
    fn prefs_key(&self) -> Option<String> {
        let owner = &self.principal.session;
        (self.principal.kind == PrincipalKind::Key && owner.is_session).then(|| format!("{:x}", owner.id))
    }

    pub(crate) fn stored_prefs(&self) -> Option<Prefs> {
        let key = self.prefs_key()?;
        self.shared.prefs.read(|prefs| prefs.sessions.get(&key).cloned())
    }

    /// After a change of the log level or of the subscriptions.
    pub(crate) fn save_prefs(&self) {
        self.mark_resume_changed();
        let Some(key) = self.prefs_key() else { return };
        let (state, mut bytes) = (self.state.lock(), 0);
        let fitting = state.subscriptions.keys().take_while(|uri| {
            bytes += uri.len();
            bytes <= MAX_BYTES
        });
        let log_level = state.profile.as_ref().and_then(|profile| profile.log_level);
        let prefs = Prefs { log_level, subscriptions: fitting.cloned().collect() };
        self.shared.prefs.change(|SessionPrefs { sessions, .. }| {
            let before = sessions.shift_remove(&key).unwrap_or_default();
            if prefs != Prefs::default() {
                sessions.drain(..sessions.len().saturating_sub(MAX_SESSIONS - 1));
                sessions.insert(key, prefs.clone());
            }
            prefs != before
        });
    }
}
