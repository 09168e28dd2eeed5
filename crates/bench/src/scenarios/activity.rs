//! A month with 5 million calls on record: the pages and filters, and what it costs to record more.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use yard_api::Outcome;
use yard_journal::{Call, Journal};
use yard_wire::Era::Legacy;

use super::MEBIBYTE;
use super::pages::{REQUESTS_PER_TURN, sign_in, time_page};
use crate::echo::Options;
use crate::harness::{Harness, MCP_PROXY, Server, Subject, Transport};
use crate::load::{Client, Workload, drive, micros};
use crate::report::Target::{AtMost, TimesLess};
use crate::report::{MCPYARD, Table};

const CALLS: u32 = 5_000_000;
const PERIOD: Duration = Duration::from_hours(29 * 24);
const SERVERS: u32 = 200;
const TOOLS_PER_SERVER: u32 = 10;
const KEYS: u32 = 10;
/// One after another, each in a folder of its own and with two of the servers.
const SESSIONS: u32 = 1000;
/// About a second of the most calls that a hub carries.
const CALLS_PER_SAVE: u32 = 32_000;
/// Long enough for several saves.
const LOAD_TIME: Duration = Duration::from_secs(3);
const CLIENTS: usize = 32;
const DATA_DIR: &str = ".local/share/mcpyard";

/// Each page's label, path, and a text that proves that the right page was served.
const PAGES: [(&str, &str, &str); 12] = [
    ("Overview", "/", "class=\"spark\""),
    ("A server", "/servers/s0", "id=\"charts\""),
    ("Activity", "/activity", "id=\"older\""),
    ("A page from two weeks ago", "/activity?before=2500000", "id=\"event-2499999\""),
    ("One server", "/activity?server=s7", "id=\"older\""),
    ("One client, weeks ago", "/activity?client=claude-code+(branch-3)", "id=\"older\""),
    ("Failed calls", "/activity?outcome=failed", "callTimeout"),
    ("Successful calls, two weeks ago", "/activity?outcome=ok&before=2500000", "id=\"older\""),
    ("Text in every call", "/activity?find=TOOL", "id=\"older\""),
    ("Text in the oldest call alone", "/activity?find=code+137", "id=\"event-1\""),
    ("Text in no call", "/activity?find=nowhere", "Nothing matches"),
    ("All four filters", "/activity?server=s7&client=key-3&outcome=ok&find=s7-tool_4", "id=\"event-"),
];

pub async fn measure(harness: &Harness) -> Result<Vec<Table>> {
    let servers = Server::echoes(SERVERS as usize, Options::default());
    let mut yard = harness.mcpyard(&servers).await?;
    let data_dir = yard.home.path().join(DATA_DIR);
    fill(&data_dir).await?;
    let size = data_dir.join("activity.db").metadata()?.len() as f64 / MEBIBYTE;
    yard.start().await?;

    let mut pages = Table::new(format!("Pages with 5 million calls on record, in {size:.0} MiB (ms)"));
    let mut browser = sign_in(&yard).await?;
    harness
        .interleave(&mut pages, &mut [()], async |table, ()| {
            for (label, path, proof) in PAGES {
                let times = time_page(&mut browser, path, proof).await?;
                let row = table.row(label).target(AtMost(100.0));
                row.add(MCPYARD, times[REQUESTS_PER_TURN / 2]);
                table.row(label).add("slowest of ten", times[REQUESTS_PER_TURN - 1]);
            }
            Ok(())
        })
        .await?;
    let mut peers = harness.chosen([harness.mcp_proxy(&servers[..1])?]);
    for peer in &mut peers {
        peer.start().await?;
    }
    Ok(vec![pages, recording_cost(harness, [yard].into_iter().chain(peers)).await?])
}

/// Records the calls as a hub would, with half of them from keys that use every tool.
async fn fill(data_dir: &Path) -> Result<()> {
    _ = std::fs::remove_file(data_dir.join("activity.db"));
    let (journal, start) = (Journal::open(data_dir), Timestamp::now() - PERIOD);
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..CALLS {
        let session = number / (CALLS / SESSIONS);
        let (client, server) = match random.bool() {
            true => (format!("key-{}", random.u32(..KEYS)), random.u32(..SERVERS)),
            false => (format!("claude-code (branch-{session})"), (session + random.u32(..2)) % SERVERS),
        };
        let (server, tool) = (format!("s{server}"), format!("tool_{}", random.u32(..TOOLS_PER_SERVER)));
        let (outcome, cause) = match random.u32(..1000) {
            _ if number == 0 => (Outcome::Failed, Some("it exited with code 137")),
            0 => (Outcome::Failed, Some("it gave no answer within its callTimeout of 5m")),
            1..=10 => (Outcome::ToolError, None),
            _ => (Outcome::Ok, None),
        };
        journal.record_call(Call {
            user: None,
            client: &client,
            server: Some(&server),
            tool: &tool,
            called_as: &format!("{server}-{tool}"),
            outcome,
            cause,
            ended_at: start + PERIOD / CALLS * number,
            duration: Duration::from_micros(random.u64(200..200_000)),
        });
        if (number + 1) % CALLS_PER_SAVE == 0 {
            journal.flush().await;
        }
    }
    journal.flush().await;
    Ok(())
}

async fn recording_cost(harness: &Harness, subjects: impl Iterator<Item = Subject>) -> Result<Table> {
    let mut table = Table::new("CPU per small call with that record, 32 connections (µs)");
    let mut entries: Vec<(Subject, Vec<Client>)> = Vec::new();
    for subject in subjects {
        let clients = subject.clients(CLIENTS, Transport::Http, Legacy).await?;
        entries.push((subject, clients));
    }
    harness
        .interleave(&mut table, &mut entries, async |table, (subject, clients)| {
            let (hub, echo) = (subject.hub()?, Workload::echo(&subject.prefix));
            let (all_before, main_before, start) = (hub.cpu_time()?, hub.main_thread_time()?, Instant::now());
            let sample = drive(clients.iter_mut().map(|client| (client, &echo)), 1, LOAD_TIME, None).await?;
            let calls = sample.per_second * start.elapsed().as_secs_f64();
            if subject.name == MCPYARD {
                // A query saves what is still in memory.
                subject.cli(&["activity", "--limit", "1"]).await?;
            }
            let (main, all) = (hub.main_thread_time()? - main_before, hub.cpu_time()? - all_before);
            let serving = if subject.name == MCPYARD { main } else { all };
            let row = table.row("Serving it: mcpyard's I/O thread, or all threads of the peer");
            row.target(TimesLess(2.0, MCP_PROXY)).add(subject.name, micros(serving) / calls);
            if subject.name == MCPYARD {
                table.row("Writing it to SQLite: the other threads").add(MCPYARD, micros(all - main) / calls);
            }
            table.row("Both").add(subject.name, micros(all) / calls);
            Ok(())
        })
        .await?;
    Ok(table)
}
