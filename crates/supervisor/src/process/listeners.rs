//! Who has used a process, which decides who may hear what it says outside a call.

use std::sync::{Arc, Weak};

use yard_auth::OwnerId;
use yard_upstream::ServerRequest;
use yard_wire::Object;

/// A session that takes a process's notifications and requests outside any call.
pub trait Listener: Send + Sync {
    fn on_notification(&self, server: &str, method: &str, params: Object);
    fn on_request(&self, request: ServerRequest);
}

/// The owners that have sent the process a request.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Users {
    #[default]
    Nobody,
    One(OwnerId),
    Several,
}

impl Users {
    pub fn add(&mut self, owner: OwnerId) {
        let own = Users::One(owner);
        *self = if [Users::Nobody, own].contains(self) { own } else { Users::Several };
    }
}

/// Once two sessions have used a process, the hub cannot tell which of them a message is for.
#[derive(Default)]
pub(crate) enum Listeners {
    #[default]
    Nobody,
    One(OwnerId, Weak<dyn Listener>),
    Several,
}

impl Listeners {
    pub fn add(&mut self, owner: OwnerId, listener: &Weak<dyn Listener>) {
        *self = match self {
            Listeners::One(_, known) if Weak::ptr_eq(known, listener) => return,
            Listeners::One(known, earlier) if *known != owner || earlier.strong_count() > 0 => {
                Listeners::Several
            }
            Listeners::Several => return,
            _ => Listeners::One(owner, listener.clone()),
        };
    }

    pub fn sole(&self) -> Option<Arc<dyn Listener>> {
        let Listeners::One(_, listener) = self else { return None };
        listener.upgrade()
    }
}
