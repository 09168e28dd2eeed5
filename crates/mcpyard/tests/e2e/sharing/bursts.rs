//! Many starts at once.

use yard_testkit::process::pid_in;
use yard_testkit::{at_once, json};

use super::{remember, sessions};
use crate::yard;

#[test]
fn a_burst_is_queued_and_each_starts_timeout_begins_with_its_turn() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    // Sixteen rounds of 400 ms: the last in the queue wait for longer than their timeout.
    let entry = mock.entry_with(json!({"startTimeout": "5s"}));
    yard.configure(json!({"servers": {"a": entry}, "limits": {"parallelStarts": 4}}));
    yard.store_lists();
    mock.set("startDelayMs", json!(400));
    let clients = sessions::<64>(&yard);

    let pids = at_once(64, |number| remember(&clients[number], "mine"));
    assert_eq!(std::collections::HashSet::<&u32>::from_iter(&pids).len(), 64);
    assert_eq!(most_starting_at_once(&mock), 4);
}

#[test]
fn by_default_a_few_start_at_a_time() {
    let yard = yard();
    let mock = yard.only_mock(json!({"startDelayMs": 100}), json!({}));
    yard.store_lists();
    let clients = sessions::<64>(&yard);
    at_once(64, |number| remember(&clients[number], "mine"));
    assert!((2..=16).contains(&most_starting_at_once(&mock)));
}

fn most_starting_at_once(mock: &yard_testkit::Mock) -> usize {
    let (starts, ready) = (mock.events("start"), mock.events("ready"));
    let time = |event: &yard_testkit::Value| event["atMs"].as_u64().unwrap();
    let ready_at = |start| time(ready.iter().find(|event| pid_in(event) == pid_in(start)).unwrap());
    let starting = |now| starts.iter().filter(|start| (time(start)..ready_at(start)).contains(&now)).count();
    starts.iter().map(time).map(starting).max().unwrap()
}
