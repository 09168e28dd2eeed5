//! What is kept of a session outside the hub, so that it can be restored in the next hub or after it was idle.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use yard_supervisor::Server;
use yard_wire::era::Profile;

use crate::methods::keep_subscription;
use crate::session::Session;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resume {
    pub profile: Option<Profile>,
    subscriptions: Vec<String>,
    #[serde(alias = "written")]
    called: Vec<Arc<str>>,
    #[serde(rename = "told")]
    known_digests: Option<[u64; 3]>,
}

impl From<Profile> for Resume {
    fn from(profile: Profile) -> Resume {
        // Nobody knows which lists such a client has seen, so it is told that they all changed.
        Resume { profile: Some(profile), known_digests: Some([0; 3]), ..Resume::default() }
    }
}

impl Session {
    pub fn resume(&self) -> Resume {
        let state = self.state.lock();
        Resume {
            profile: state.profile.clone(),
            subscriptions: state.subscriptions.keys().cloned().collect(),
            called: state.called.iter().cloned().collect(),
            known_digests: state.known_digests,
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
        let called = resume.called.iter().filter_map(|name| self.shared.supervisor.server(name));
        called.filter(|server| server.settings().owner(&self.principal).is_session)
    }

    pub fn restore(self: &Arc<Self>, mut resume: Resume) {
        if let (Some(prefs), Some(profile)) = (self.stored_prefs(), &mut resume.profile) {
            profile.log_level = prefs.log_level;
            resume.subscriptions.extend(prefs.subscriptions);
        }
        self.own_servers(&resume).for_each(|server| server.mark_state_lost(self.principal.session.id));
        {
            let mut state = self.state.lock();
            (state.profile, state.known_digests) = (resume.profile, resume.known_digests);
            state.called.extend(resume.called);
        }
        resume.subscriptions.into_iter().for_each(|uri| keep_subscription(self, uri, None));
    }
}
