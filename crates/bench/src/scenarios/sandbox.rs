//! What each level of the sandbox adds to a server's start, its memory and its calls.

use std::time::Instant;

use anyhow::Result;
use serde_json::{Map, json};
use yard_wire::Era::Legacy;

use super::millis;
use crate::harness::{Harness, Server, Subject, Transport};
use crate::load::{Workload, micros};
use crate::process::tree::Tree;
use crate::report::Target::{TimesLessAboveFloor, WithinPercent};
use crate::report::{FLOOR, MCPYARD, Table, median};

const PEER: &str = "sandbox-runtime";
const HOST: &str = "api.example.com";
const CALLS: usize = 2000;
/// A start takes milliseconds, so it needs more rounds than the others.
const ROUNDS_MULTIPLIER: usize = 3;

/// Every contestant runs behind the hub, the peer as an entry with `sandbox: off`.
pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Sandbox: floor has none, and mcpyard a block with a list of hosts");
    let (scratch, echo) = (Subject::new(harness, PEER)?, Server::echo("echo", Default::default()).command);
    let settings = json!({
        "network": {"allowedDomains": [HOST], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []},
    });
    let settings = scratch.write("settings.json", &settings.to_string())?;
    let peer = vec![
        harness.installed("sandbox-runtime/node_modules/.bin/srt"),
        "--settings".into(),
        settings,
        "--".into(),
    ];
    let mut subjects = Vec::new();
    for (name, command, sandbox) in [
        (FLOOR, echo.clone(), json!("off")),
        ("the guard", echo.clone(), json!("guard")),
        (MCPYARD, echo.clone(), json!({"network": [HOST]})),
        (PEER, [peer, echo].concat(), json!("off")),
    ] {
        let (server, mut entry) = Server { name: "echo".into(), command }.entry();
        entry["sandbox"] = sandbox;
        subjects.push_mut(harness.mcpyard_with(Map::from_iter([(server, entry)])).await?).name = name;
    }
    harness.interleave_times(ROUNDS_MULTIPLIER, &mut table, &mut subjects, take_turn).await?;
    Ok(table)
}

async fn take_turn(table: &mut Table, subject: &mut Subject) -> Result<()> {
    subject.start().await?;
    let (mut session, echo) =
        (subject.client(Transport::Http, Legacy).await?, Workload::echo(&subject.prefix));
    subject.ensure_nothing_runs().await?;
    let start = Instant::now();
    let waited = millis(session.request(&echo).await? - start);
    table
        .row("A first call, which starts the server (ms)")
        .target(TimesLessAboveFloor(20.0, PEER))
        .add(subject.name, waited);
    let bytes: f64 = Tree::of([subject.hub()?.pid()]).memory()?.iter().map(|(_, bytes)| bytes).sum();
    table
        .row("Memory of the hub and all below it (MB)")
        .target(TimesLessAboveFloor(20.0, PEER))
        .add(subject.name, bytes / 1e6);
    let mut latencies = Vec::new();
    for _ in 0..CALLS {
        let start = Instant::now();
        latencies.push(micros(session.request(&echo).await? - start));
    }
    table
        .row("A later call (µs)")
        .target(WithinPercent(5.0, FLOOR))
        .add(subject.name, median(&mut latencies));
    subject.hub = None;
    Ok(())
}
