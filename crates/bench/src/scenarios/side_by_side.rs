//! The same work through mcpyard and through its peers.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use yard_wire::Era::Legacy;

use super::{MEBIBYTE, SETTLING, millis};
use crate::echo::Options;
use crate::echo::content::Shape;
use crate::load::{Client, Slice, Work, drive};
use crate::report::Target::{AtMost, TimesLess, TimesLessAboveFloor, TimesMore};
use crate::report::{FLOOR, Table};
use crate::rig::{Contestant, Cores, Front, MCP_HUB, MCP_PROXY, Rig, Server};

/// mcpyard saves when a key was last used up to a minute later.
const AFTERMATH: Duration = Duration::from_secs(70);
const IDLE_TIME: Duration = Duration::from_secs(30);

struct Entry {
    contestant: Contestant,
    clients: Vec<Client>,
}

impl Entry {
    async fn turn(&mut self, rig: &Rig, work: &Work, clients: usize, depth: usize) -> Result<Slice> {
        let clients = self.clients[..clients].iter_mut().map(|client| (client, work));
        drive(clients, depth, rig.turn(), self.contestant.hub.as_ref()).await.context(self.contestant.name)
    }
}

async fn start_all(contestants: Vec<Contestant>, front: Front) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for mut contestant in contestants {
        contestant.start().await?;
        entries.push(Entry { clients: contestant.clients(1, front, Legacy).await?, contestant });
    }
    Ok(entries)
}

async fn start_on_http(rig: &Rig, options: Options) -> Result<Vec<Entry>> {
    let servers = [Server::echo("echo", options)];
    let contestants = [
        rig.floor(options)?,
        rig.mcpyard(&servers).await?,
        rig.mcp_proxy(&servers)?,
        rig.supergateway(&servers[0])?,
        rig.fastmcp(&servers)?,
    ];
    start_all(rig.chosen(contestants), Front::Http).await
}

pub async fn http(rig: &Rig, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("Calls over HTTP, {}", cores.label()));
    let mut entries = start_on_http(rig, Options::default()).await?;
    let mut at_rest = Vec::new();
    for Entry { contestant, clients } in &mut entries {
        clients[0].ask(&Work::echo(&contestant.prefix)).await.context(contestant.name)?;
        at_rest.push(contestant.hub()?.pss_bytes()? / MEBIBYTE);
        clients.extend(contestant.clients(31, Front::Http, Legacy).await?);
    }
    rig.interleave(&mut table, &mut entries, async |table, entry| {
        let (name, echo) = (entry.contestant.name, Work::echo(&entry.contestant.prefix));
        let many = entry.turn(rig, &echo, 32, 1).await?;
        let cpu = table.row("Hub CPU per small call, 32 connections (µs)");
        cpu.target(TimesLess(2.0, MCP_PROXY)).add(name, many.cpu_micros_each);
        let rate = table.row("Calls per second, 32 connections");
        rate.target(TimesMore(2.0, MCP_PROXY)).add(name, many.per_second);
        let latency =
            table.row("Median latency, one connection (µs)").target(TimesLessAboveFloor(2.0, MCP_PROXY));
        latency.add(name, entry.turn(rig, &echo, 1, 1).await?.median_micros);
        let large = Work::large_result(&entry.contestant.prefix, Shape::Plain);
        let rate = table.row("1 MiB results per second").target(TimesMore(3.0, MCP_PROXY));
        rate.add(name, entry.turn(rig, &large, 1, 1).await?.per_second);
        // The kernel sizes each connection's window in its own way, so the next round takes another.
        entry.clients.rotate_left(1);
        Ok(())
    })
    .await?;

    // The floor shares its pages with the load generator, so its memory would say nothing.
    let hubs = entries.iter().map(|entry| &entry.contestant).zip(at_rest).filter(|hub| hub.0.name != FLOOR);
    tokio::time::sleep(SETTLING).await;
    for (contestant, at_rest) in hubs {
        let (name, after_load) = (contestant.name, contestant.hub()?.pss_bytes()? / MEBIBYTE);
        table.row("Hub memory at rest (MiB)").add(name, at_rest);
        table.row("Hub memory after load (MiB)").add(name, after_load);
        table
            .row("Of that, heap and stacks (MiB)")
            .target(TimesLess(2.0, MCP_PROXY))
            .add(name, contestant.hub()?.anonymous_bytes()? / MEBIBYTE);
    }
    Ok(table)
}

pub async fn idle(rig: &Rig) -> Result<Table> {
    let mut table = Table::new("Idle, with a client connected");
    let mut entries = start_on_http(rig, Options::default()).await?;
    entries.retain(|entry| entry.contestant.name != FLOOR);
    for entry in &mut entries {
        entry.turn(rig, &Work::echo(&entry.contestant.prefix), 1, 1).await?;
    }
    let mut watch = async |label, time, target| {
        let cpu_times =
            || entries.iter().map(|it| it.contestant.hub()?.cpu_time()).collect::<Result<Vec<_>>>();
        let before = cpu_times()?;
        tokio::time::sleep(time).await;
        for ((entry, before), after) in entries.iter().zip(before).zip(cpu_times()?) {
            let row = table.row(label);
            if let Some(target) = target { row.target(target) } else { row }
                .add(entry.contestant.name, millis(after - before));
        }
        anyhow::Ok(())
    };
    watch("CPU in the first 70 seconds after calls (ms)", AFTERMATH, None).await?;
    watch("CPU in the next 30 seconds (ms)", IDLE_TIME, Some(AtMost(0.0))).await?;
    Ok(table)
}

pub async fn list(rig: &Rig, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("A long list over HTTP, {}", cores.label()));
    let mut entries = start_on_http(rig, Options::with_tools(1000)).await?;
    rig.interleave(&mut table, &mut entries, async |table, entry| {
        let slice = entry.turn(rig, &Work::list("tools/list", 1000), 1, 1).await?;
        let row = table.row("`tools/list`, 1,000 tools of 1 KB (ms)").target(TimesLess(20.0, MCP_PROXY));
        row.add(entry.contestant.name, slice.median_micros / 1e3);
        Ok(())
    })
    .await?;
    Ok(table)
}

pub async fn launch(rig: &Rig, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("Launch, {}", cores.label()));
    let servers = Server::echoes(20, Options::with_tools(50));
    let all = [rig.floor(Options::with_tools(1000))?, rig.mcpyard(&servers).await?, rig.mcp_proxy(&servers)?];
    let list = Work::list("tools/list", 1000);
    rig.interleave(&mut table, &mut rig.chosen(all), async |table, contestant| {
        let start = Instant::now();
        contestant.start().await?;
        let received = contestant.client(Front::Http, Legacy).await?.ask(&list).await?;
        let row = table.row("Launch to a full list, 20 servers of 50 tools (ms)");
        row.target(TimesLess(4.0, MCP_PROXY)).add(contestant.name, millis(received - start));
        contestant.hub = None;
        Ok(())
    })
    .await?;
    Ok(table)
}

pub async fn stdio(rig: &Rig, cores: Cores) -> Result<Table> {
    let mut table = Table::new(format!("Over stdio, {}", cores.label()));
    let options = Options::with_tools(1000);
    let servers = [Server::echo("echo", options)];
    let all = [rig.direct(FLOOR, &servers[0])?, rig.mcpyard(&servers).await?, rig.mcp_hub(&servers[0])?];
    let mut entries = start_all(rig.chosen(all), Front::Stdio).await?;
    rig.interleave(&mut table, &mut entries, async |table, entry| {
        let (name, echo) = (entry.contestant.name, Work::echo(&entry.contestant.prefix));
        for (label, depth) in [("Calls per second, 32 in flight", 32), ("Calls per second, one at a time", 1)]
        {
            let row = table.row(label);
            let row = if depth > 1 { row.target(TimesMore(2.0, MCP_HUB)) } else { row };
            row.add(name, entry.turn(rig, &echo, 1, depth).await?.per_second);
        }
        let slice = entry.turn(rig, &Work::list("tools/list", 1000), 1, 1).await?;
        let row = table.row("`tools/list`, 1,000 tools of 1 KB (ms)").target(TimesLess(5.0, MCP_HUB));
        row.add(name, slice.median_micros / 1e3);
        Ok(())
    })
    .await?;
    Ok(table)
}
