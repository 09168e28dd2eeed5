//! Twenty updates and rollbacks in a row, under continuous calls from sixteen clients.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use yard_testkit::{Era, at_once, json, wait_until};

use super::Stage;

const CLIENTS: usize = 16;

/// Ends the clients' calls, also when the updates end in a panic.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Every client gets an answer after each move. Gives the `text` of each call.
fn churn(stage: &Stage, tool: &str) -> Vec<String> {
    let hub = stage.serve(&[]);
    stage.version();
    let open = |number: usize| match (number % 4 < 2, Era::BOTH[number % 2]) {
        (true, era) => stage.connect(era, &[]),
        (false, era) => hub.client("/mcp", Some(&stage.key(&format!("k{number}"), &[])), era),
    };
    let clients: Vec<_> = (0..CLIENTS).map(open).collect();
    let (is_over, counts) = (AtomicBool::new(false), [(); CLIENTS].map(|()| AtomicUsize::new(0)));
    let drive = || {
        let _ending = Ending(&is_over);
        for major in 2..12 {
            let version = format!("{major}.0.0");
            stage.publish(&version);
            for (command, expected) in [("update", version.as_str()), ("rollback", "1.0.0")] {
                assert_eq!(stage.run(&[command, "notes", "--json"]).success().json()["to"], expected);
                let before = counts.each_ref().map(|count| count.load(Relaxed));
                let has_gone_on = |(count, before): (&AtomicUsize, usize)| count.load(Relaxed) > before + 1;
                wait_until("each client is answered", || counts.iter().zip(before).all(has_gone_on));
            }
        }
    };
    let call = |number: usize| {
        let (mut texts, mut versions) = (Vec::new(), BTreeSet::new());
        while !is_over.load(Relaxed) {
            texts.push(format!("{number}:{}", texts.len()));
            versions.insert(clients[number].json(tool, json!({"text": texts.last()}))["version"].to_string());
            counts[number].fetch_add(1, Relaxed);
            // Sixteen callers at full speed would starve the installers on a small machine.
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        assert_eq!(versions.len(), 11);
        texts
    };
    let work = |number| if number < CLIENTS { call(number) } else { (drive(), Vec::new()).1 };
    at_once(CLIENTS + 1, work).concat()
}

fn no_write_is_lost(stage: &Stage) {
    let mut written = churn(stage, "notes-add");
    let mut stored: Vec<String> = serde_json::from_value(stage.notes()).unwrap();
    written.sort();
    stored.sort();
    assert!(stored == written, "{} calls wrote {} notes", written.len(), stored.len());
    assert_eq!(stage.versions_on_disk(), ["1.0.0", "11.0.0"]);
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn no_write_is_lost_on_npm_with_one_process() {
    let stage = Stage::npm();
    stage.set_entry(json!({"share": "all"}));
    no_write_is_lost(&stage);
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn no_write_is_lost_on_pypi_with_a_process_for_each_client() {
    no_write_is_lost(&Stage::pypi());
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn no_call_fails_side_by_side() {
    let stage = Stage::pypi();
    stage.set_entry(json!({"share": "all"}));
    assert!(churn(&stage, "notes-about").len() >= 40 * CLIENTS);
}
