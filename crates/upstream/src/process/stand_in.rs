//! Servers in memory that take the place of child processes, so that a simulation can run on a paused clock.

use std::cell::RefCell;
use std::sync::Arc;

use tokio::io::DuplexStream;

use super::child::read_messages;
use super::{Child, Command};
use crate::link::{Closed, Link};
use crate::switchboard::Switchboard;

pub struct StandIn {
    pub pid: u32,
    /// The hub's end of its stdin and stdout. It has exited once the other end is dropped.
    pub pipes: DuplexStream,
}

type Starter = Box<dyn Fn(&Command) -> StandIn>;

thread_local!(static STARTER: RefCell<Option<Starter>> = const { RefCell::new(None) });

/// From now on, this thread starts no real server.
pub fn start_with(starter: impl Fn(&Command) -> StandIn + 'static) {
    STARTER.set(Some(Box::new(starter)));
}

pub(super) fn start(command: &Command) -> Option<StandIn> {
    STARTER.with_borrow(|starter| Some(starter.as_ref()?(command)))
}

impl StandIn {
    pub(super) fn into_child(self, board: Arc<Switchboard>) -> (Child, Link) {
        let child = Child::new(self.pid, board.clone());
        let (input, gone) = (child.input.clone(), child.gone.clone());
        let (link, (stdout, mut stdin)) = (Link::Pipe(input.clone()), tokio::io::split(self.pipes));
        let reading = read_messages(stdout, |_| None, board.clone(), link.clone());
        tokio::spawn(async move {
            let running = async {
                reading.await;
                board.close(Closed::Lost("it exited".into()));
            };
            let writing = async {
                _ = input.drain_into(&mut stdin).await;
                _ = tokio::io::AsyncWriteExt::shutdown(&mut stdin).await;
            };
            let stopping = async {
                board.closing.cancelled().await;
                input.close();
            };
            tokio::join!(running, writing, stopping);
            gone.cancel();
        });
        (child, link)
    }
}
