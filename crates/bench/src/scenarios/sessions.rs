//! The memory of 75 sessions that list five real servers and call none.

use anyhow::Result;
use futures_util::future::try_join_all;
use yard_wire::Era::Legacy;

use super::SETTLE_TIME;
use crate::harness::{Harness, Subject, Transport, available_bytes};
use crate::load::{Client, Expected, Workload};
use crate::report::Target::AtMost;
use crate::report::{MCPYARD, Table};

const SESSIONS: usize = 75;
const MIN_FREE_BYTES: f64 = 4e9;
const DIRECT: &str = "direct";
/// One tool of each real server.
static TOOLS: [&str; 5] =
    ["get-sum", "read_text_file", "read_graph", "sequentialthinking", "get_current_time"];

pub async fn measure(harness: &Harness) -> Result<Table> {
    let servers = harness.real_servers();
    let direct = servers.iter().map(|server| harness.direct(DIRECT, server)).collect::<Result<Vec<_>>>()?;
    let (mut clients, mut count) = (Vec::new(), 0);
    while count < SESSIONS && (count == 0 || available_bytes()? > MIN_FREE_BYTES) {
        clients.extend(
            try_join_all(direct.iter().zip(TOOLS.chunks(1)).map(|(server, tools)| list(server, tools)))
                .await?,
        );
        count += 1;
    }
    tokio::time::sleep(SETTLE_TIME).await;
    let direct_megabytes = megabytes(&clients)? / count as f64 * SESSIONS as f64;
    drop(clients);

    let mut table = Table::new(format!("75 sessions with five real servers (direct: measured with {count})"));
    let mut yard = harness.mcpyard(&servers).await?;
    let connect = yard.connect.clone();
    let whole = vec![(connect.clone(), &TOOLS[..])];
    let single = servers.iter().zip(TOOLS.chunks(1));
    let single = single.map(|(server, tools)| {
        ([connect.clone(), vec![format!("--server={}", server.name)]].concat(), tools)
    });
    for (label, proxies) in [("one `connect` each", whole), ("one `connect` per server", single.collect())] {
        yard.start().await?;
        let mut clients = Vec::new();
        for (command, tools) in proxies {
            yard.connect = command;
            clients.extend(try_join_all((0..SESSIONS).map(|_| list(&yard, tools))).await?);
        }
        yard.ensure_nothing_runs().await?;
        tokio::time::sleep(SETTLE_TIME).await;
        let (proxies, hub) = (megabytes(&clients)?, yard.hub()?.pss_bytes()? / 1e6);
        let total = table.row(&format!("Total PSS, {label} (MB)"));
        total.add(MCPYARD, proxies + hub);
        total.add(DIRECT, direct_megabytes);
        table.row(&format!("The hub, {label} (MB)")).add(MCPYARD, hub);
        table
            .row(&format!("A `connect` process, of {} (MB)", clients.len()))
            .target(AtMost(1.0))
            .add(MCPYARD, proxies / clients.len() as f64);
        drop(clients);
        yard.hub = None;
    }
    Ok(table)
}

async fn list(subject: &Subject, tools: &'static [&'static str]) -> Result<Client> {
    let mut client = subject.client(Transport::Stdio, Legacy).await?;
    client.request(&Workload::new("tools/list", String::new(), Expected::Mentions(tools))).await?;
    Ok(client)
}

fn megabytes(clients: &[Client]) -> Result<f64> {
    clients.iter().filter_map(Client::process).map(|process| Ok(process.pss_bytes()? / 1e6)).sum()
}
