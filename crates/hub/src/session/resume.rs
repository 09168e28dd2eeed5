//! What a front keeps for a session, so that the session can go on with another hub.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use yard_wire::era::Profile;

use super::Session;
use crate::launch::Settings;
use crate::servers::{Lease, Server};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resume {
    pub profile: Option<Profile>,
    subscriptions: Vec<String>,
    #[serde(alias = "written")]
    called: Vec<Arc<str>>,
    told: Option<[u64; 3]>,
}

impl From<Profile> for Resume {
    fn from(profile: Profile) -> Resume {
        // Nobody knows which lists such a client has seen, so it is told that they all changed.
        Resume { profile: Some(profile), told: Some([0; 3]), ..Resume::default() }
    }
}

impl Session {
    pub(super) fn note_news(&self) {
        self.has_news.store(true, Relaxed);
    }

    /// True once after each change to [`Self::resume`].
    pub fn take_news(&self) -> bool {
        self.has_news.swap(false, Relaxed)
    }

    pub fn resume(&self) -> Resume {
        let state = self.state.lock();
        Resume {
            profile: state.profile.clone(),
            subscriptions: state.subscriptions.keys().cloned().collect(),
            called: state.called.iter().cloned().collect(),
            told: state.told,
        }
    }

    /// `None` where the client's `initialize` says all that there is to know.
    pub fn resume_if_needed(&self) -> Option<Resume> {
        let resume = self.resume();
        let has_log_level = resume.profile.as_ref().is_some_and(|profile| profile.log_level.is_some());
        let has_state = self.own_servers(&resume).next().is_some();
        (has_state || has_log_level || !resume.subscriptions.is_empty()).then_some(resume)
    }

    /// The servers where its calls went to a process that ends with this session.
    fn own_servers(&self, resume: &Resume) -> impl Iterator<Item = Arc<Server>> {
        let called = resume.called.iter().filter_map(|name| self.hub.servers.load().get(&**name).cloned());
        called.filter(|server| Settings::of(&server.entry()).owner(&self.client).is_session)
    }

    pub fn go_on_from(self: &Arc<Self>, mut resume: Resume) {
        if let (Some(wish), Some(profile)) = (self.stored_wish(), &mut resume.profile) {
            profile.log_level = wish.log_level;
            resume.subscriptions.extend(wish.subscriptions);
        }
        self.own_servers(&resume).for_each(|server| server.note_lost([self.client.session.id]));
        {
            let mut state = self.state.lock();
            (state.profile, state.told) = (resume.profile, resume.told);
            state.called.extend(resume.called);
        }
        resume.subscriptions.into_iter().for_each(|uri| self.keep_subscription(uri, None));
    }

    pub(super) fn note_call(&self, lease: &Lease, writes: bool) {
        lease.note_call(&self.client, writes);
        let (called, server) = (&mut self.state.lock().called, &lease.server().name);
        if !lease.settings().is_stateless && !called.contains(server) {
            called.insert(server.clone());
            self.note_news();
        }
    }
}
