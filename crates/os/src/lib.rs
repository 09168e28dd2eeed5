//! Calls to the operating system: owner-only files, child processes and local sockets.
//! As the lowest crate, it also has the backoff and the masking that the others share.

pub mod allocator;
mod backoff;
pub mod fs;
mod parallel;
pub mod process;
pub mod secrets;

pub use backoff::Backoff;
pub use parallel::map_in_parallel;

/// Runs `work` on the blocking pool, so that a slow disk cannot stall the I/O thread. A panic in it is passed on.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this task too.
        Err(_) => std::future::pending().await,
    }
}
