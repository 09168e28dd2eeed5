//! The processes of entries that have left the server file. They may still be saving their files.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Process;

#[derive(Default)]
pub(crate) struct Departed(Mutex<Vec<(String, Weak<Process>)>>);

impl Departed {
    /// A server that is named `heir` has to wait for these.
    pub fn add(&self, heir: &str, processes: &[Arc<Process>]) {
        let mut all = self.0.lock();
        all.retain(|(_, process)| process.strong_count() > 0);
        all.extend(processes.iter().map(|process| (heir.into(), Arc::downgrade(process))));
    }

    pub fn of(&self, heir: &str) -> Vec<Arc<Process>> {
        self.0
            .lock()
            .iter()
            .filter(|(name, _)| name == heir)
            .filter_map(|(_, process)| process.upgrade())
            .collect()
    }

    /// Waits until all that there are now are gone.
    pub async fn gone(&self) {
        let all: Vec<_> = self.0.lock().iter().filter_map(|(_, process)| process.upgrade()).collect();
        for process in all {
            process.gone().await;
        }
    }
}
