//! Blocking work on several threads.

use std::num::NonZeroUsize;

/// The work mostly waits for a registry, so even a small machine takes this many at once.
const MIN_WORKERS: usize = 4;

/// Runs `work` on each item, a few in parallel, and returns the results in the items' order.
pub fn map_in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let queue = parking_lot::Mutex::new(items.iter().enumerate());
    let worker =
        || std::iter::from_fn(|| queue.lock().next()).map(|(at, item)| (at, work(item))).collect::<Vec<_>>();
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let count = cores.max(MIN_WORKERS).min(items.len());
        let workers = Vec::from_iter((0..count).map(|_| scope.spawn(worker)));
        workers.into_iter().flat_map(|worker| worker.join().expect("it does not panic")).collect()
    });
    outcomes.sort_by_key(|(at, _)| *at);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
