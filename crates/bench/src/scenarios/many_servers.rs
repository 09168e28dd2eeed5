//! Operating a hub that has many servers.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Map, json};
use yard_wire::Era::Legacy;

use super::{MEBIBYTE, millis};
use crate::echo::Options;
use crate::harness::{Harness, Server, Transport};
use crate::load::Workload;
use crate::report::Table;

const TOOLS: usize = 10_000;

pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Many servers, with 10,000 tools among them");
    for count in [200, 1000] {
        operate(harness, &mut table, count).await?;
    }
    Ok(table)
}

async fn operate(harness: &Harness, table: &mut Table, count: usize) -> Result<()> {
    let column = &format!("{count} servers");
    let mut entries =
        Map::from_iter(Server::echoes(count, Options::with_tools(TOOLS / count)).iter().map(Server::entry));
    let mut yard = harness.mcpyard_with(entries.clone()).await?;
    yard.start().await?;
    let (list, mut edits) = (Workload::list("tools/list", TOOLS), 0);
    let mut client = yard.client(Transport::Http, Legacy).await?;
    harness
        .interleave(table, &mut [()], async |table, ()| {
            let mut record = |label, time| table.row(label).add(column, millis(time));
            let start = Instant::now();
            record("`tools/list` (ms)", client.request(&list).await? - start);
            let start = Instant::now();
            record(
                "Launch `connect` and list (ms)",
                yard.client(Transport::Stdio, Legacy).await?.request(&list).await? - start,
            );
            let start = Instant::now();
            let status = yard.cli(&["status"]).await?;
            record("`status` (ms)", start.elapsed());
            ensure!(status.lines().count() > count, "`status` left servers out");
            edits += 1;
            entries["s0"]["title"] = json!(format!("Edit {edits}"));
            yard.write_servers(&entries)?;
            let start = Instant::now();
            let reloaded = yard.cli(&["reload"]).await?;
            record("`reload` after one edit (ms)", start.elapsed());
            ensure!(reloaded.contains("s0"), "`reload` missed the edit: {reloaded}");
            Ok(())
        })
        .await?;
    table.row("Hub memory (MiB)").add(column, yard.hub()?.pss_bytes()? / MEBIBYTE);
    Ok(())
}
