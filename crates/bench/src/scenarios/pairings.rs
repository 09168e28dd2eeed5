//! Calls through each transport, in each pairing of eras, to stdio and to remote servers.

use anyhow::Result;
use serde_json::{Map, json};
use yard_wire::Era;

use crate::echo::Options;
use crate::echo::content::Shape;
use crate::harness::{Harness, Server, Transport};
use crate::load::{Workload, drive};
use crate::report::Table;

const ERAS: [(Era, &str); 2] = [(Era::Legacy, "2025"), (Era::Modern, "2026")];

pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Each pairing, one core (median latency in µs)");
    let (mut entries, mut remotes) = (Map::new(), Vec::new());
    for (era, year) in ERAS {
        let options = Options { modern: era == Era::Modern, ..Options::default() };
        let mut remote = harness.floor(options)?;
        remote.start().await?;
        let url = format!("http://127.0.0.1:{}/mcp", remote.port);
        entries.extend([Server::echo(&format!("stdio-{year}"), options).entry()]);
        entries.insert(format!("remote-{year}"), json!({"url": url}));
        remotes.push(remote);
    }
    let mut yard = harness.mcpyard_with(entries.clone()).await?;
    yard.start().await?;
    let mut pairings = Vec::new();
    for transport in Transport::BOTH {
        for (era, year) in ERAS {
            for server in entries.keys() {
                let label = format!("{} {year} to {}", transport.label(), server.replace('-', " "));
                pairings.push((label, format!("{server}-"), yard.client(transport, era).await?));
            }
        }
    }
    harness
        .interleave(&mut table, &mut pairings, async |table, (label, prefix, client)| {
            for (column, work) in [
                ("Small call", Workload::echo(prefix)),
                ("1 MiB argument", Workload::large_argument(prefix, Shape::Plain)),
                ("1 MiB result", Workload::large_result(prefix, Shape::Plain)),
            ] {
                let sample = drive([(&mut *client, &work)], 1, harness.short_turn(), None).await?;
                table.row(label).add(column, sample.median_micros);
            }
            Ok(())
        })
        .await?;
    Ok(table)
}
