//! Costs that must not outgrow their cause, fall on other clients, or outlast the work.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Map, json};
use tokio::time::sleep;
use yard_wire::Era::Legacy;

use super::{SETTLE_TIME, millis};
use crate::echo::Options;
use crate::harness::{Harness, Server, Subject, Transport};
use crate::load::{Client, Expected, Workload};
use crate::report::Target::AtMost;
use crate::report::{MCPYARD, Table};

/// A turn takes seconds here.
const MAX_ROUNDS: u16 = 3;
const TOOLS_EACH: usize = 50;
const LONG_LIST: usize = 50_000;
/// The hub passes on a change of that list at most every five seconds.
const CHANGE_INTERVAL: Duration = Duration::from_secs(6);

pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Growth");
    let rounds = harness.rounds.min(MAX_ROUNDS);
    for _ in 0..rounds {
        let (few, many) = (first_start(harness, 100).await?, first_start(harness, 1000).await?);
        table.row("First start of 100 servers of 50 tools (ms)").add(MCPYARD, few);
        table.row("First start of 1,000 servers of 50 tools (ms)").add(MCPYARD, many);
        table.row("The second as a multiple of the first").add(MCPYARD, many / few);
    }
    bystander(harness, &mut table, rounds).await?;
    proxy_memory(harness, &mut table).await?;
    Ok(table)
}

/// From the launch of a hub with no stored lists until it has them all.
async fn first_start(harness: &Harness, count: usize) -> Result<f64> {
    let mut yard = harness.new_mcpyard()?;
    let servers = Server::echoes(count, Options::with_tools(TOOLS_EACH));
    yard.write_servers(&servers.iter().map(Server::entry).collect())?;
    let start = Instant::now();
    yard.start().await?;
    let statuses = yard.wait_for_lists().await?;
    let elapsed = start.elapsed();
    let listed = statuses.iter().filter(|server| server["tools"].as_u64() >= Some(TOOLS_EACH as u64)).count();
    ensure!(listed == count, "{listed} of {count} servers have their tools");
    Ok(millis(elapsed))
}

/// One session makes small calls while another server's list changes. Each key is denied a tool of its own, so no two
/// see the same list.
async fn bystander(harness: &Harness, table: &mut Table, rounds: u16) -> Result<()> {
    let large = Server::echo("large", Options { short: true, ..Options::with_tools(LONG_LIST) });
    let mut entries = Map::from_iter([large.entry(), Server::echo("small", Options::default()).entry()]);
    entries["large"]["share"] = json!("all");
    let mut yard = harness.mcpyard_with(entries).await?;
    yard.start().await?;
    let (mut changer, mut bystander) = (session(&yard, "large").await?, session(&yard, "small").await?);
    for client in [&mut changer, &mut bystander] {
        client.request(&Workload::echo("")).await?;
    }
    let (mut listeners, mut changes) = (Vec::new(), 0);
    for (keys, label) in [(1, "1 key"), (20, "20 keys")] {
        for n in listeners.len()..keys {
            let create = ["key", "create", &format!("k{n}"), "--deny", &format!("large-*_{n}")];
            yard.key = Some(yard.cli(&create).await?.trim().into());
            let mut listener = yard.client(Transport::Http, Legacy).await?;
            listener.listen().await?;
            listeners.push(listener);
        }
        for _ in 0..rounds {
            sleep(CHANGE_INTERVAL).await;
            let wait = longest_wait(&mut bystander, change_list(&mut changer, &mut listeners)).await?;
            let row =
                table.row(&format!("A bystander's slowest call while 50,000 tools change, {label} (ms)"));
            row.target(AtMost(20.0)).add(MCPYARD, millis(wait));
            changes += 1;
        }
    }
    // The echo server names a tool after its count of changes.
    let call = Workload::new("tools/list", String::new(), Expected::AnyResult);
    let list = yard.client(Transport::Http, Legacy).await?.result(&call).await?;
    let tools = list["tools"].as_array().context("no tools")?;
    ensure!(tools.iter().any(|tool| tool["name"] == format!("large-v{changes}")), "a change is missing");
    Ok(())
}

async fn session(yard: &Subject, server: &str) -> Result<Client> {
    let command = [yard.connect.clone(), vec![format!("--server={server}")]].concat();
    Client::launch(yard.command(&command)?, Legacy).await
}

async fn change_list(changer: &mut Client, listeners: &mut [Client]) -> Result<()> {
    changer.request(&Workload::change_list("")).await?;
    try_join_all(
        listeners.iter_mut().map(|each| each.expect_notification("notifications/tools/list_changed")),
    )
    .await?;
    // The hub may go on working after it has told its clients.
    sleep(Duration::from_secs(1)).await;
    Ok(())
}

/// Calls about once a millisecond until `work` ends, which leaves the cores to the hub.
async fn longest_wait(client: &mut Client, work: impl Future<Output = Result<()>>) -> Result<Duration> {
    let (echo, is_done) = (Workload::echo(""), Cell::new(false));
    let calls = async {
        let mut longest = Duration::ZERO;
        while !is_done.get() {
            let start = Instant::now();
            longest = longest.max(client.request(&echo).await? - start);
            sleep(Duration::from_millis(1)).await;
        }
        Ok(longest)
    };
    Ok(tokio::try_join!(calls, async { work.await.map(|()| is_done.set(true)) })?.0)
}

/// Heap and stacks only, since a lone process's PSS is mostly the program's file.
async fn proxy_memory(harness: &Harness, table: &mut Table) -> Result<()> {
    let lists = [(1, "1 tool"), (1000, "1,000 tools"), (10_000, "10,000 tools")];
    let servers = lists.map(|(count, _)| Server::echo(&format!("s{count}"), Options::with_tools(count)));
    let mut yard = harness.mcpyard(&servers).await?;
    yard.start().await?;
    let mut clients = Vec::new();
    for (server, (count, _)) in servers.iter().zip(lists) {
        let mut client = session(&yard, &server.name).await?;
        client.request(&Workload::list("tools/list", count)).await?;
        clients.push(client);
    }
    sleep(SETTLE_TIME).await;
    for (client, (_, label)) in clients.iter().zip(lists) {
        let bytes = client.process().context("`connect` is a process")?.anonymous_bytes()?;
        table
            .row(&format!("Heap and stacks of `connect` after a list of {label} (MB)"))
            .add(MCPYARD, bytes / 1e6);
    }
    Ok(())
}
