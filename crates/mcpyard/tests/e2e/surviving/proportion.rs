//! Measures what ten times the size costs. It prints the table in docs/limits.md.

use std::io::Write;
use std::time::Duration;

use yard_testkit::{Era, json, wait_until};

use super::limits::serve_many;
use super::{MIB, call_line, greet, session_purpose, shared_mock, usage};
use crate::yard;

/// The hub's processor time, and its peak memory above that of a hub with nothing to do.
type Cost = (Duration, usize);
type Run = fn(usize) -> Cost;

#[test]
#[ignore = "a measurement"]
fn ten_times_the_size_costs_about_ten_times_as_much() {
    let yard = yard();
    let idle = usage::peak_memory(yard.serve(&[]).process.pid());
    let cases: [(&str, usize, Run); 3] = [
        ("MB in each of 10 results", 3, results),
        ("servers of 50 tools", 100, servers),
        ("sessions of 10 calls", 200, sessions),
    ];
    for (what, usual, run) in cases {
        let costs = [usual, 10 * usual].map(|size| {
            let (time, peak) = run(size);
            println!("| {size} {what} | {time:.2?} | {} MiB |", (peak - idle) / MIB);
            (time, peak - idle)
        });
        assert!(costs[1].1 < 15 * costs[0].1, "{what}");
    }
}

fn cost_of(pid: u32) -> Cost {
    (usage::processor_time(pid), usage::peak_memory(pid))
}

fn results(megabytes: usize) -> Cost {
    let yard = yard();
    shared_mock(&yard, json!({}));
    let hub = yard.serve(&[]);
    let client = yard.connect(Era::Legacy, &[]);
    (0..10).for_each(|_| drop(client.text("a-bytes", json!({"count": megabytes * 1_000_000}))));
    cost_of(hub.process.pid())
}

fn servers(count: usize) -> Cost {
    let yard = yard();
    cost_of(serve_many(&yard, count).0.process.pid())
}

fn sessions(count: usize) -> Cost {
    usage::raise_open_file_limit();
    let yard = yard();
    let mock = shared_mock(&yard, json!({}));
    let hub = yard.serve(&[]);
    let calls: String = (0..10).map(|id| call_line(id, "a-echo", json!({}))).collect();
    let open = |_| {
        let mut proxy = greet(&yard, 1, session_purpose());
        proxy.write_all(calls.as_bytes()).unwrap();
        super::line_with(&proxy, "structuredContent");
        proxy
    };
    let _proxies: Vec<_> = (0..count).map(open).collect();
    wait_until("every call has arrived", || mock.calls("echo").len() == 10 * count);
    cost_of(hub.process.pid())
}
