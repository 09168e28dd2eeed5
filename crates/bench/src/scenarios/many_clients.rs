//! Many clients and many keys.

use std::time::Instant;

use anyhow::Result;
use futures_util::future::try_join_all;
use serde_json::json;
use yard_wire::Era;

use super::{MEBIBYTE, millis};
use crate::echo::Options;
use crate::harness::{Harness, Server, Subject, Transport};
use crate::load::{Workload, drive};
use crate::report::{MCPYARD, Table};

pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Crowds, one core");
    for (transport, era, label) in [
        (Transport::Http, Era::Legacy, "1,000 HTTP clients of 2025"),
        (Transport::Http, Era::Modern, "1,000 HTTP clients of 2026"),
        (Transport::Stdio, Era::Legacy, "1,000 `connect` sessions"),
    ] {
        list_change(harness, &mut table, transport, era, label).await?;
    }
    keys(harness, &mut table).await?;
    Ok(table)
}

/// Twenty servers, each with one process for everybody.
async fn with_shared_servers(harness: &Harness, tools: usize) -> Result<Subject> {
    let servers = Server::echoes(20, Options::with_tools(tools));
    let shared = servers.iter().map(Server::entry).map(|(name, mut entry)| {
        entry["share"] = json!("all");
        (name, entry)
    });
    harness.mcpyard_with(shared.collect()).await
}

async fn list_change(
    harness: &Harness,
    table: &mut Table,
    transport: Transport,
    era: Era,
    label: &str,
) -> Result<()> {
    let mut yard = with_shared_servers(harness, 50).await?;
    yard.start().await?;
    let mut changer = yard.client(transport, era).await?;
    let mut listeners = yard.clients(1000, transport, era).await?;
    try_join_all(listeners.iter_mut().map(|client| client.listen())).await?;
    harness
        .interleave(table, &mut [()], async |table, ()| {
            // The hub debounces changes that come close together.
            tokio::time::sleep(harness.turn()).await;
            let start = Instant::now();
            changer.request(&Workload::change_list(&yard.prefix)).await?;
            try_join_all(
                listeners
                    .iter_mut()
                    .map(|client| client.expect_notification("notifications/tools/list_changed")),
            )
            .await?;
            table
                .row(&format!("{label}: all hear one list change (ms)"))
                .add(MCPYARD, millis(start.elapsed()));
            Ok(())
        })
        .await?;
    table.row(&format!("{label}: hub memory (MiB)")).add(MCPYARD, yard.hub()?.pss_bytes()? / MEBIBYTE);
    Ok(())
}

/// Each key sees ten of twenty servers, less a tool that only it is denied.
async fn keys(harness: &Harness, table: &mut Table) -> Result<()> {
    let mut yard = with_shared_servers(harness, 100).await?;
    yard.start().await?;
    let (mut clients, mut calls) = (Vec::new(), Vec::new());
    for n in 0..100 {
        let scope = Vec::from_iter((n..n + 10).map(|server| format!("s{}", server % 20)));
        let denied = format!("{}-*_{n}", scope[0]);
        let create = ["key", "create", &format!("k{n}"), "--servers", &scope.join(","), "--deny", &denied];
        yard.key = Some(yard.cli(&create).await?.trim().into());
        clients.push(yard.client(Transport::Http, Era::Legacy).await?);
        calls.push(Workload::echo(&format!("{}-", scope[0])));
    }
    let list = Workload::list("tools/list", 999);
    for client in &mut clients {
        let start = Instant::now();
        table
            .row("100 keys: a key's first list of 999 tools (ms)")
            .add(MCPYARD, millis(client.request(&list).await? - start));
    }
    harness
        .interleave(table, &mut [()], async |table, ()| {
            let sample = drive(clients.iter_mut().zip(&calls), 1, harness.turn(), yard.hub.as_ref()).await?;
            table.row("100 keys: calls per second").add(MCPYARD, sample.per_second);
            table.row("100 keys: hub CPU per call (µs)").add(MCPYARD, sample.cpu_micros_each);
            Ok(())
        })
        .await?;
    table.row("100 keys: hub memory (MiB)").add(MCPYARD, yard.hub()?.pss_bytes()? / MEBIBYTE);
    Ok(())
}
