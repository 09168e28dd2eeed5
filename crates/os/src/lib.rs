//! Calls to the operating system: owner-only files, child processes and local sockets.
//! As the lowest crate, it also has the backoff and the masking that the others share.

pub mod allocator;
mod backoff;
pub mod fs;
pub mod machine;
pub mod output;
mod parallel;
pub mod process;
pub mod secrets;

pub use backoff::Backoff;
pub use parallel::map_in_parallel;

/// Runs work that takes the processor for long on another thread. Such pieces run one at a time, which leaves a core
/// to the I/O thread.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let turn = TURN.lock().await;
    blocking(move || (work(), drop(turn)).0).await
}

/// Runs `work` on the blocking pool, so that a slow disk cannot stall the I/O thread. A panic in it is passed on.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
