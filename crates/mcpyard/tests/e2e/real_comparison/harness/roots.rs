//! Answers a server's requests for roots as they come, also while the script is busy with another session.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::Duration;

use yard_testkit::{Client, json};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct RootsResponder {
    /// Dropping it ends the thread.
    keep_going: SyncSender<()>,
    thread: JoinHandle<()>,
}

impl RootsResponder {
    pub fn start(client: Arc<Client>, folder: &Path) -> Self {
        let roots = json!({"roots": [{"uri": format!("file://{}", folder.display())}]});
        let (keep_going, stopped) = sync_channel(0);
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if client.received().iter().any(|message| message["method"] == "roots/list") {
                    client.respond(&client.expect("roots/list"), roots.clone());
                }
            }
        });
        Self { keep_going, thread }
    }

    pub fn stop(self) {
        drop(self.keep_going);
        self.thread.join().unwrap();
    }
}
