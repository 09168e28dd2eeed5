//! The memory of 75 sessions that list five real servers and call none.

use anyhow::Result;
use futures_util::future::try_join_all;
use yard_wire::Era::Legacy;

use super::SETTLING;
use crate::load::{Client, Expected, Work};
use crate::report::Target::AtMost;
use crate::report::{MCPYARD, Table};
use crate::rig::{Contestant, Front, Rig, available_bytes};

const SESSIONS: usize = 75;
const SPARED_BYTES: f64 = 4e9;
const DIRECT: &str = "direct";
/// One tool of each real server.
static TOOLS: [&str; 5] =
    ["get-sum", "read_text_file", "read_graph", "sequentialthinking", "get_current_time"];

pub async fn measure(rig: &Rig) -> Result<Table> {
    let servers = rig.real_servers();
    let direct = servers.iter().map(|server| rig.direct(DIRECT, server)).collect::<Result<Vec<_>>>()?;
    let (mut clients, mut count) = (Vec::new(), 0);
    while count < SESSIONS && (count == 0 || available_bytes()? > SPARED_BYTES) {
        clients.extend(
            try_join_all(direct.iter().zip(TOOLS.chunks(1)).map(|(server, tools)| list(server, tools)))
                .await?,
        );
        count += 1;
    }
    tokio::time::sleep(SETTLING).await;
    let direct_megabytes = megabytes(&clients)? / count as f64 * SESSIONS as f64;
    drop(clients);

    let mut table = Table::new(format!("75 sessions with five real servers (direct: measured with {count})"));
    let mut yard = rig.mcpyard(&servers).await?;
    let connect = yard.connect.clone();
    let whole = vec![(connect.clone(), &TOOLS[..])];
    let single = servers.iter().zip(TOOLS.chunks(1));
    let single = single.map(|(server, tools)| {
        ([connect.clone(), vec![format!("--server={}", server.name)]].concat(), tools)
    });
    for (label, fronts) in [("one front each", whole), ("one front per server", single.collect())] {
        yard.start().await?;
        let mut clients = Vec::new();
        for (command, tools) in fronts {
            yard.connect = command;
            clients.extend(try_join_all((0..SESSIONS).map(|_| list(&yard, tools))).await?);
        }
        yard.ensure_nothing_runs().await?;
        tokio::time::sleep(SETTLING).await;
        let (fronts, hub) = (megabytes(&clients)?, yard.hub()?.pss_bytes()? / 1e6);
        let total = table.row(&format!("Total PSS, {label} (MB)"));
        total.add(MCPYARD, fronts + hub);
        total.add(DIRECT, direct_megabytes);
        table.row(&format!("The hub, {label} (MB)")).add(MCPYARD, hub);
        table
            .row(&format!("A front, of {} (MB)", clients.len()))
            .target(AtMost(1.0))
            .add(MCPYARD, fronts / clients.len() as f64);
        drop(clients);
        yard.hub = None;
    }
    Ok(table)
}

async fn list(contestant: &Contestant, tools: &'static [&'static str]) -> Result<Client> {
    let mut client = contestant.client(Front::Stdio, Legacy).await?;
    client.ask(&Work::new("tools/list", String::new(), Expected::Mentions(tools))).await?;
    Ok(client)
}

fn megabytes(clients: &[Client]) -> Result<f64> {
    clients.iter().filter_map(Client::process).map(|process| Ok(process.pss_bytes()? / 1e6)).sum()
}
