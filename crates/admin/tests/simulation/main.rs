//! The real hub under random events, on a paused clock and with servers in memory.
//!
//! A seed fixes the events, but not the order of tasks that are ready in the same instant.
//! `SIMULATION_SEEDS=100..200` runs other seeds.

mod callers;
mod events;
mod installs;
mod ledger;
mod server;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use events::World;
use ledger::Tally;

const EVENTS: usize = 400;

#[test]
fn random_events_break_no_promise() {
    // The hub contains its panics, and here none may pass unseen.
    static PANICS: AtomicUsize = AtomicUsize::new(0);
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANICS.fetch_add(1, Relaxed);
        report(panic);
    }));

    let seeds = std::env::var("SIMULATION_SEEDS").unwrap_or("0..12".into());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..100");
    let mut tally = Tally::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
        for (what, count) in runtime.unwrap().block_on(simulate(seed)) {
            *tally.entry(what).or_default() += count;
        }
        assert_eq!(PANICS.load(Relaxed), 0, "seed {seed}");
    }
    println!("{tally:#?}");
    for what in
        ["answered", "failed", "given up", "shared", "crashed", "updated", "rolled back", "update refused"]
    {
        assert!(tally.contains_key(what), "no run had the outcome `{what}`");
    }
}

async fn simulate(seed: u64) -> Tally {
    tokio::spawn(installs::hold_the_clock_for_installers());
    let mut world = World::new(seed).await;
    for _ in 0..EVENTS {
        world.step().await;
    }
    if seed.is_multiple_of(2) {
        world.finish_work().await;
        world.dismiss_clients();
        // The longest pause between retries, and then the longest idle time.
        tokio::time::sleep(Duration::from_mins(5 + 120 + 1)).await;
        world.ledger.lock().expect_no_process("after hours with no client");
    }
    world.stop_hub().await;
    world.ledger.lock().expect_no_process("after the hub has stopped");
    world.finish_work().await;
    world.ledger.lock().expect_no_process("after the last call has ended");
    world.ledger.lock().verdict(seed)
}
