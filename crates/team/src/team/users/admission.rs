//! The one check that each key, token and browser passes, on every request.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;
use yard_auth::{Key, Refusal, User, key_label};

use super::{Member, MemberState, Rights, browser_key_id};
use crate::Team;

/// A client that keeps being refused must not fill the activity record.
const REFUSAL_RECORD_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) type AccessEnded = Box<dyn Fn(Arc<User>) + Send + Sync>;

impl Team {
    /// `notify` gets each user who loses all access. It is called on any thread, under that user's lock.
    pub fn on_access_ended(&self, notify: impl Fn(Arc<User>) + Send + Sync + 'static) {
        _ = self.access_ended.set(Box::new(notify));
    }

    /// Returns the key that the request is served with. That of a user is within the user's roles.
    pub async fn admit(self: &Arc<Self>, key: Arc<Key>) -> Result<Arc<Key>, Refusal> {
        let Some(name) = &key.user_name else {
            return if key.has_ended() { Err(Refusal::Expired) } else { Ok(key) };
        };
        let member = self.members.read().get(name).cloned().ok_or(Refusal::Unknown)?;
        let mut admitted = self.admit_now(&member, &key);
        if matches!(admitted, Err(Refusal::Unconfirmed(_))) {
            Box::pin(self.confirm(&member)).await;
            admitted = self.admit_now(&member, &key);
        }
        admitted.inspect_err(|refusal| self.record_refusal(&member, &key.name, cause(&member, &key, refusal)))
    }

    fn admit_now(self: &Arc<Self>, member: &Arc<Member>, key: &Arc<Key>) -> Result<Arc<Key>, Refusal> {
        if key.has_ended() {
            return Err(if key.revoked.is_cancelled() { Refusal::Unknown } else { Refusal::Expired });
        }
        let mut state = member.state.lock();
        // Someone who was just put into a group need not wait for the next check.
        let lacks_role = matches!(state.rights, Some(Err(Refusal::NoRole(_))));
        let limit = if lacks_role { self.timeouts.identity / 15 } else { self.timeouts.identity };
        if state.unconfirmed_for().is_some_and(|time| time >= limit) && !state.record.is_blocked {
            return Err(Refusal::Unconfirmed(state.record.name.clone()));
        }
        let policies = match &state.rights {
            Some(Ok(rights)) => &rights.policies,
            Some(Err(refusal)) => return Err(refusal.clone()),
            None => return Err(Refusal::Unknown),
        };
        if let Some((_, admitted)) = state.admitted.get(&key.id).filter(|(known, _)| Arc::ptr_eq(known, key))
        {
            return Ok(admitted.clone());
        }
        let admitted = Arc::new(key.for_user(member.user.clone(), policies.clone()));
        state.admitted.retain(|_, (_, earlier)| !earlier.has_ended());
        state.admitted.insert(key.id.clone(), (key.clone(), admitted.clone()));
        if state.record.identity.is_some() && !std::mem::replace(&mut state.is_followed, true) {
            tokio::spawn(self.clone().follow(member.clone()));
        }
        Ok(admitted)
    }

    /// Records that the holder of `key` was refused something, unless that would flood the record.
    pub fn record_denial(&self, key: &Key, cause: impl Display) {
        if let Some(Ok(member)) = key.user_name.as_deref().map(|name| self.member(name)) {
            self.record_refusal(&member, &key.name, cause);
        }
    }

    fn record_refusal(&self, member: &Member, client: &str, refusal: impl Display) {
        let last = &mut member.state.lock().refusal_recorded_at;
        if last.is_none_or(|at| at.elapsed() >= REFUSAL_RECORD_INTERVAL) {
            *last = Some(Instant::now());
            let name = &member.user.name;
            self.record(name, &key_label(Some(name), client), "access refused", Some(&refusal.to_string()));
        }
    }

    /// Works out the user's rights again. Where they reach something else now, their open requests end. With no
    /// `cause` it is not recorded.
    pub(crate) fn review(&self, member: &Member, cause: &str) {
        let mut state = member.state.lock();
        let rights = Rights::of(&state.record, &self.settings.load());
        member.user.set_call_limit(rights.as_ref().ok().and_then(|it| it.calls_per_minute));
        let Some(before) = state.rights.replace(rights.clone()).filter(|before| *before != rights) else {
            return;
        };
        match (&before, &rights) {
            (Ok(before), Ok(now)) if before.policies == now.policies => {}
            (_, Ok(_)) => state.admitted.drain().for_each(|(_, (_, key))| key.replace()),
            (_, Err(_)) => {
                state.end_admitted();
                self.access_ended.get().into_iter().for_each(|notify| notify(member.user.clone()));
            }
        }
        let name = &member.user.name;
        let action = match rights {
            Ok(Rights { policies: None, .. }) => format!("access of {name}: what their keys allow"),
            Ok(rights) => format!("access of {name}: {}", rights.roles.join(", ")),
            Err(_) => format!("access of {name}: none"),
        };
        if !cause.is_empty() {
            self.record(name, cause, &action, None);
        }
    }
}

/// A browser's sign-in is revoked like a key, but the activity record has to say what ended it.
fn cause(member: &Member, key: &Key, refusal: &Refusal) -> String {
    if *refusal != Refusal::Unknown || key.id != browser_key_id(&member.user.id) {
        return refusal.to_string();
    }
    match &member.state.lock().rights {
        Some(Err(refusal)) => refusal.to_string(),
        _ => "this browser's sign-in has ended. Sign in again".into(),
    }
}

impl MemberState {
    /// How long ago the provider last confirmed them, if it is still to be asked.
    pub fn unconfirmed_for(&self) -> Option<Duration> {
        let confirmed_at = self.record.identity.as_ref()?.confirmed_at?;
        Some(Timestamp::now().duration_since(confirmed_at).unsigned_abs())
    }

    pub fn end_admitted(&mut self) {
        self.admitted.drain().for_each(|(_, (_, key))| key.revoked.cancel());
    }
}
