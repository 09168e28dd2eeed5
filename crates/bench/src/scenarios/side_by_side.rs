//! The same work through mcpyard and through its peers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use yard_wire::Era::Legacy;

use super::{MEBIBYTE, SETTLE_TIME, millis};
use crate::echo::Options;
use crate::echo::content::Shape;
use crate::harness::{Cores, Harness, MCP_HUB, MCP_PROXY, Server, Subject, Transport};
use crate::load::{Client, Sample, Workload, drive};
use crate::report::Target::{AtMost, TimesLess, TimesLessAboveFloor, TimesMore};
use crate::report::{FLOOR, Table};

/// mcpyard saves when a key was last used up to a minute later.
const DEFERRED_WRITE_TIME: Duration = Duration::from_secs(70);
const IDLE_TIME: Duration = Duration::from_secs(30);

struct Entry {
    subject: Subject,
    clients: Vec<Client>,
}

impl Entry {
    async fn turn(
        &mut self,
        harness: &Harness,
        work: &Workload,
        clients: usize,
        depth: usize,
    ) -> Result<Sample> {
        let clients = self.clients[..clients].iter_mut().map(|client| (client, work));
        drive(clients, depth, harness.turn(), self.subject.hub.as_ref()).await.context(self.subject.name)
    }
}

async fn start_all(subjects: Vec<Subject>, transport: Transport) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for mut subject in subjects {
        subject.start().await?;
        entries.push(Entry { clients: subject.clients(1, transport, Legacy).await?, subject });
    }
    Ok(entries)
}

async fn start_on_http(harness: &Harness, options: Options) -> Result<Vec<Entry>> {
    let servers = [Server::echo("echo", options)];
    let subjects = [
        harness.floor(options)?,
        harness.mcpyard(&servers).await?,
        harness.mcp_proxy(&servers)?,
        harness.supergateway(&servers[0])?,
        harness.fastmcp(&servers)?,
    ];
    start_all(harness.chosen(subjects), Transport::Http).await
}

pub async fn http(harness: &Harness, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("Calls over HTTP, {}", cores.label()));
    let mut entries = start_on_http(harness, Options::default()).await?;
    let mut at_rest = Vec::new();
    for Entry { subject, clients } in &mut entries {
        clients[0].request(&Workload::echo(&subject.prefix)).await.context(subject.name)?;
        at_rest.push(subject.hub()?.pss_bytes()? / MEBIBYTE);
        clients.extend(subject.clients(31, Transport::Http, Legacy).await?);
    }
    harness
        .interleave(&mut table, &mut entries, async |table, entry| {
            let (name, echo) = (entry.subject.name, Workload::echo(&entry.subject.prefix));
            let many = entry.turn(harness, &echo, 32, 1).await?;
            let cpu = table.row("Hub CPU per small call, 32 connections (µs)");
            cpu.target(TimesLess(2.0, MCP_PROXY)).add(name, many.cpu_micros_each);
            let rate = table.row("Calls per second, 32 connections");
            rate.target(TimesMore(2.0, MCP_PROXY)).add(name, many.per_second);
            let latency =
                table.row("Median latency, one connection (µs)").target(TimesLessAboveFloor(2.0, MCP_PROXY));
            latency.add(name, entry.turn(harness, &echo, 1, 1).await?.median_micros);
            let large = Workload::large_result(&entry.subject.prefix, Shape::Plain);
            let rate = table.row("1 MiB results per second").target(TimesMore(3.0, MCP_PROXY));
            rate.add(name, entry.turn(harness, &large, 1, 1).await?.per_second);
            // TCP window sizes differ between connections, so each round uses another one.
            entry.clients.rotate_left(1);
            Ok(())
        })
        .await?;

    // The floor shares its pages with the load generator, so its memory would say nothing.
    let hubs = entries.iter().map(|entry| &entry.subject).zip(at_rest).filter(|hub| hub.0.name != FLOOR);
    tokio::time::sleep(SETTLE_TIME).await;
    for (subject, at_rest) in hubs {
        let (name, after_load) = (subject.name, subject.hub()?.pss_bytes()? / MEBIBYTE);
        table.row("Hub memory at rest (MiB)").add(name, at_rest);
        table.row("Hub memory after load (MiB)").add(name, after_load);
        table
            .row("Of that, heap and stacks (MiB)")
            .target(TimesLess(2.0, MCP_PROXY))
            .add(name, subject.hub()?.anonymous_bytes()? / MEBIBYTE);
    }
    Ok(table)
}

pub async fn idle(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Idle, with a client connected");
    let mut entries = start_on_http(harness, Options::default()).await?;
    entries.retain(|entry| entry.subject.name != FLOOR);
    for entry in &mut entries {
        entry.turn(harness, &Workload::echo(&entry.subject.prefix), 1, 1).await?;
    }
    let mut watch = async |label, time, target| {
        let cpu_times = || entries.iter().map(|it| it.subject.hub()?.cpu_time()).collect::<Result<Vec<_>>>();
        let before = cpu_times()?;
        tokio::time::sleep(time).await;
        for ((entry, before), after) in entries.iter().zip(before).zip(cpu_times()?) {
            let row = table.row(label);
            if let Some(target) = target { row.target(target) } else { row }
                .add(entry.subject.name, millis(after - before));
        }
        anyhow::Ok(())
    };
    watch("CPU in the first 70 seconds after calls (ms)", DEFERRED_WRITE_TIME, None).await?;
    watch("CPU in the next 30 seconds (ms)", IDLE_TIME, Some(AtMost(0.0))).await?;
    Ok(table)
}

pub async fn list(harness: &Harness, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("A long list over HTTP, {}", cores.label()));
    let mut entries = start_on_http(harness, Options::with_tools(1000)).await?;
    harness
        .interleave(&mut table, &mut entries, async |table, entry| {
            let sample = entry.turn(harness, &Workload::list("tools/list", 1000), 1, 1).await?;
            let row = table.row("`tools/list`, 1,000 tools of 1 KB (ms)").target(TimesLess(20.0, MCP_PROXY));
            row.add(entry.subject.name, sample.median_micros / 1e3);
            Ok(())
        })
        .await?;
    Ok(table)
}

pub async fn launch(harness: &Harness, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("Launch, {}", cores.label()));
    let servers = Server::echoes(20, Options::with_tools(50));
    let all = [
        harness.floor(Options::with_tools(1000))?,
        harness.mcpyard(&servers).await?,
        harness.mcp_proxy(&servers)?,
    ];
    let list = Workload::list("tools/list", 1000);
    harness
        .interleave(&mut table, &mut harness.chosen(all), async |table, subject| {
            let start = Instant::now();
            subject.start().await?;
            let received = subject.client(Transport::Http, Legacy).await?.request(&list).await?;
            let row = table.row("Launch to a full list, 20 servers of 50 tools (ms)");
            row.target(TimesLess(4.0, MCP_PROXY)).add(subject.name, millis(received - start));
            subject.hub = None;
            Ok(())
        })
        .await?;
    Ok(table)
}

pub async fn stdio(harness: &Harness, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("Over stdio, {}", cores.label()));
    let options = Options::with_tools(1000);
    let servers = [Server::echo("echo", options)];
    let all = [
        harness.direct(FLOOR, &servers[0])?,
        harness.mcpyard(&servers).await?,
        harness.mcp_hub(&servers[0])?,
    ];
    let mut entries = start_all(harness.chosen(all), Transport::Stdio).await?;
    harness
        .interleave(&mut table, &mut entries, async |table, entry| {
            let (name, echo) = (entry.subject.name, Workload::echo(&entry.subject.prefix));
            for (label, depth) in
                [("Calls per second, 32 in flight", 32), ("Calls per second, one at a time", 1)]
            {
                let row = table.row(label);
                let row = if depth > 1 { row.target(TimesMore(2.0, MCP_HUB)) } else { row };
                row.add(name, entry.turn(harness, &echo, 1, depth).await?.per_second);
            }
            let sample = entry.turn(harness, &Workload::list("tools/list", 1000), 1, 1).await?;
            let row = table.row("`tools/list`, 1,000 tools of 1 KB (ms)").target(TimesLess(5.0, MCP_HUB));
            row.add(name, sample.median_micros / 1e3);
            Ok(())
        })
        .await?;
    Ok(table)
}
