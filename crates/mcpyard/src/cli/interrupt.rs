//! Lets a command roll back its unfinished work when it is interrupted.

use std::io;

use tokio::signal::unix::{SignalKind, signal};

/// From now on, Ctrl-C, TERM and a closed terminal call `handle` on another thread, in place of ending the program.
pub fn on_interrupt(handle: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let [interrupt, terminate, hangup] = runtime.block_on(async { kinds.map(signal) });
    let (mut interrupt, mut terminate, mut hangup) = (interrupt?, terminate?, hangup?);
    std::thread::spawn(move || {
        runtime.block_on(async {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, _ = hangup.recv() => {} }
        });
        handle();
    });
    Ok(())
}
