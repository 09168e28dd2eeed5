//! What replicas cost: a forwarded call, the load on their database, and the wait for a change or after a death.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use tokio::time::sleep;
use yard_testkit::postgres::{self, Postgres};
use yard_testkit::replicas::{SECRET_KEY, ping};
use yard_wire::Era::{Legacy, Modern};

use super::millis;
use crate::echo::Options;
use crate::harness::{Harness, Server, Subject, Transport};
use crate::load::{Client, Workload, drive};
use crate::report::Target::AtMost;
use crate::report::{MCPYARD, Table};

const CONNECTIONS: usize = 32;
const LOAD_WINDOW: Duration = Duration::from_secs(10);
const PROBE_INTERVAL: Duration = Duration::from_millis(10);

pub async fn measure(harness: &Harness) -> Result<Vec<Table>> {
    let database = Postgres::start();
    database.reset("SELECT 1");
    let mut entries: Map<_, _> =
        Server::echoes(1, Options::with_tools(1)).iter().map(Server::entry).collect();
    entries.values_mut().for_each(|entry| entry["stateless"] = json!(true));
    let mut single = harness.mcpyard_with(entries.clone()).await?;
    single.start().await?;
    let mut replicas = Vec::new();
    for _ in 0..3 {
        replicas.push(start_replica(harness, &entries).await?);
    }
    // The first has the key's lease.
    let key = new_client(&replicas[0], "bench").await?;
    replicas.iter_mut().for_each(|replica| replica.key = Some(key.clone()));
    let (cost, load) =
        (call_cost(harness, &single, &replicas).await?, load(&database, &single, &replicas).await?);
    Ok(vec![cost, load, delays(harness, &mut replicas).await?])
}

async fn start_replica(harness: &Harness, entries: &Map<String, Value>) -> Result<Subject> {
    let mut replica = harness.new_mcpyard()?;
    let variables = [("MCPYARD_DATABASE_URL", postgres::URL), ("MCPYARD_SECRET_KEY", SECRET_KEY)];
    replica.environment.extend(variables.map(|(name, value)| (name, value.into())));
    replica.write_servers(entries)?;
    start(&mut replica).await.map(|()| replica)
}

async fn start(replica: &mut Subject) -> Result<()> {
    replica.start().await?;
    until_status(replica, "no key", 401).await;
    replica.wait_for_lists().await.map(drop)
}

async fn new_client(home: &Subject, name: &str) -> Result<String> {
    let key = home.cli(&["key", "create", name]).await?.trim().to_owned();
    until_status(home, &key, 200).await;
    Ok(key)
}

async fn until_status(replica: &Subject, key: &str, status: u16) {
    while ping(&format!("http://127.0.0.1:{}", replica.port), key).send().status != status {
        sleep(PROBE_INTERVAL).await;
    }
}

async fn call_cost(harness: &Harness, single: &Subject, replicas: &[Subject]) -> Result<Table> {
    let mut table =
        Table::new("A call on a single hub, on the replica that has its client, and through another");
    let (echo, mut entries) = (Workload::echo(&single.prefix), Vec::new());
    for (name, hub, era) in [
        ("single hub", single, Legacy),
        ("its replica", &replicas[0], Legacy),
        ("forwarded", &replicas[1], Legacy),
        ("with no session, where it lands", &replicas[1], Modern),
    ] {
        entries.push((name, hub, hub.clients(CONNECTIONS, Transport::Http, era).await?));
    }
    let turn = async |table: &mut Table, (name, hub, clients): &mut (&str, &Subject, Vec<Client>)| {
        let all =
            drive(clients.iter_mut().map(|it| (it, &echo)), 1, harness.turn(), hub.hub.as_ref()).await?;
        table.row("CPU of the hub that is reached, 32 connections (µs)").add(name, all.cpu_micros_each);
        table.row("Calls a second, 32 connections").add(name, all.per_second);
        let one = drive([(&mut clients[0], &echo)], 1, harness.turn(), None).await?;
        table.row("Latency, one connection (µs)").add(name, one.median_micros);
        table.row("Memory (MB)").add(name, hub.hub()?.pss_bytes()? / 1e6);
        Ok(())
    };
    harness.interleave(&mut table, &mut entries, turn).await?;
    Ok(table)
}

async fn load(database: &Postgres, single: &Subject, replicas: &[Subject]) -> Result<Table> {
    let mut table = Table::new("The database of three replicas");
    let counts = || -> Result<[f64; 3]> {
        let sql = "SELECT (SELECT xact_commit FROM pg_stat_database WHERE datname = 'test'), \
            sum(n_tup_ins + n_tup_upd) FILTER (WHERE relname = 'events'), \
            sum(n_tup_ins + n_tup_upd) FILTER (WHERE relname NOT IN ('events', 'buckets', 'series', 'names')) \
            FROM pg_stat_user_tables";
        let row = database.query(postgres::URL, sql);
        let values: Vec<f64> = row.trim().split('|').map(str::parse).collect::<Result<_, _>>()?;
        values.try_into().ok().context("three counts")
    };
    let echo = Workload::echo(&single.prefix);
    for (label, connections) in [("no calls", 0), ("1 connection", 1), ("32 connections", CONNECTIONS)] {
        let mut clients = replicas[1].clients(connections, Transport::Http, Legacy).await?;
        let mut call = async |time| match connections {
            0 => {
                sleep(time).await;
                Ok(0.0)
            }
            _ => drive(clients.iter_mut().map(|it| (it, &echo)), 1, time, None).await.map(|it| it.per_second),
        };
        // PostgreSQL's counts lag, so the same load runs before they are first read.
        call(LOAD_WINDOW).await?;
        let (before, began) = (counts()?, Instant::now());
        table.row("Forwarded calls a second").add(label, call(LOAD_WINDOW).await?);
        let (after, seconds) = (counts()?, began.elapsed().as_secs_f64());
        let rows =
            ["Transactions a second", "Rows of the activity record a second", "Other rows written a second"];
        for (at, row) in rows.into_iter().enumerate() {
            table.row(row).add(label, (after[at] - before[at]) / seconds);
        }
    }
    Ok(table)
}

async fn delays(harness: &Harness, replicas: &mut [Subject]) -> Result<Table> {
    let mut table = Table::new("How soon the other replicas follow");
    for round in 0..harness.rounds {
        let name = format!("round{round}");
        let key = new_client(&replicas[2], &name).await?;
        replicas[2].hub.as_mut().context("it runs")?.child.kill()?;
        let killed_at = Instant::now();
        replicas[2].hub = None;
        until_status(&replicas[0], &key, 200).await;
        let row = table.row("A killed replica's client is served again (ms)");
        row.target(AtMost(10_000.0)).add(MCPYARD, millis(killed_at.elapsed()));
        start(&mut replicas[2]).await?;

        let asked_at = Instant::now();
        replicas[1].cli(&["key", "revoke", &name]).await?;
        until_status(&replicas[0], &key, 401).await;
        until_status(&replicas[2], &key, 401).await;
        table
            .row("From `key revoke` to refusal everywhere (ms)")
            .target(AtMost(2000.0))
            .add(MCPYARD, millis(asked_at.elapsed()));
    }
    Ok(table)
}
