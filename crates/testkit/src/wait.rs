//! Waiting for conditions.

use std::sync::Barrier;
use std::time::{Duration, Instant};

/// The timeout of every wait. It suits a heavily loaded machine, and only a failing test reaches it.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(60);

/// Polls until `probe` gives a value. `what` completes "gave up waiting until …".
#[track_caller]
pub fn wait_within<T>(limit: Duration, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    let mut pause = Duration::from_millis(2);
    loop {
        let late = start.elapsed() > limit;
        if let Some(value) = probe() {
            return value;
        }
        assert!(!late, "gave up waiting until {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}

#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    wait_within(WAIT_TIMEOUT, what, probe)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Runs `work` for each of `0..count` on threads that start together, and returns their results.
pub fn at_once<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (barrier, work) = (&Barrier::new(count), &work);
    std::thread::scope(|scope| {
        let start = |number| {
            scope.spawn(move || {
                barrier.wait();
                work(number)
            })
        };
        let threads: Vec<_> = (0..count).map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("each thread succeeds")).collect()
    })
}
