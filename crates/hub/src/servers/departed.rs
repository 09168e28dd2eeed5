//! The processes of entries that have left the server file. They may still be saving their files.

use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::{Process, Server};
use crate::client::OwnerId;

#[derive(Default)]
pub(crate) struct Departed {
    processes: Mutex<Vec<(String, Weak<Process>)>>,
    /// By server, the clients that are to hear of their lost state if it comes back.
    untold: Mutex<HashMap<Arc<str>, HashSet<OwnerId>>>,
}

impl Departed {
    /// A server that is named `heir` has to wait for these.
    pub fn add(&self, heir: &str, processes: &[Arc<Process>]) {
        let mut all = self.processes.lock();
        all.retain(|(_, process)| process.strong_count() > 0);
        all.extend(processes.iter().map(|process| (heir.into(), Arc::downgrade(process))));
    }

    pub fn keep_untold(&self, server: &Server) {
        self.untold.lock().insert(server.name.clone(), std::mem::take(&mut server.state.lock().lost));
    }

    pub fn take_untold(&self, server: &str) -> HashSet<OwnerId> {
        self.untold.lock().remove(server).unwrap_or_default()
    }

    pub fn of(&self, heir: &str) -> Vec<Arc<Process>> {
        self.processes
            .lock()
            .iter()
            .filter(|(name, _)| name == heir)
            .filter_map(|(_, process)| process.upgrade())
            .collect()
    }

    /// Waits until all that there are now are gone.
    pub async fn gone(&self) {
        let all: Vec<_> = self.processes.lock().iter().filter_map(|(_, process)| process.upgrade()).collect();
        for process in all {
            process.gone().await;
        }
    }
}
