//! A thousand people on one hub, and what a token costs beside a key.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Map, json};
use yard_testkit::IdentityProvider;
use yard_testkit::browser::{Browser, OAuthClient};
use yard_wire::Era::Legacy;

use super::{SETTLE_TIME, millis};
use crate::echo::Options;
use crate::harness::{Harness, SERVER_FILE, Server, Subject, Transport};
use crate::load::{Client, Expected, Workload, drive};
use crate::report::Target::{AtMost, WithinPercent};
use crate::report::{MCPYARD, Table};

const USERS: usize = 1000;
const SERVERS: usize = 20;
/// So many of the servers take each user's own secret, and so are started and listed for each.
const PERSONAL: usize = 5;
const TOOLS: usize = 20;
const CONNECTIONS: usize = 32;
const KEY: &str = "a key";

pub async fn measure(harness: &Harness) -> Result<Vec<Table>> {
    let provider = IdentityProvider::start();
    let mut yard = start_hub(harness, &provider).await?;
    let mut table = Table::new(format!("{USERS} users, each with {SERVERS} servers and an open stream"));
    let (origin, list) =
        (format!("http://127.0.0.1:{}", yard.port), Workload::list("tools/list", SERVERS * TOOLS));
    let (registered, mut clients, mut tokens) =
        (OAuthClient::register(&origin, "bench"), Vec::new(), Vec::new());
    for number in 0..USERS {
        let name = format!("user{number}");
        provider.set_groups(&name, &[if number == 1 { "limited" } else { "all" }]);
        let (browser, start) = (Browser::new(&origin, &name), Instant::now());
        let token =
            registered.join(&browser, "/mcp")["access_token"].as_str().context("no token")?.to_owned();
        table
            .row("Consent, sign-in and token, with a mock provider (ms)")
            .add(MCPYARD, millis(start.elapsed()));
        let secret = format!("{:032x}", fastrand::u128(..));
        browser.submit(
            &format!("/me/servers/s{}/secret", SERVERS - 1),
            &[("name", "TOKEN"), ("value", &secret)],
        );
        yard.key = Some(token.clone());
        let start = Instant::now();
        let mut client = yard.client(Transport::Http, Legacy).await?;
        let listed = client.request(&list).await?;
        table
            .row(&format!("A first list, which starts {PERSONAL} servers (ms)"))
            .add(MCPYARD, millis(listed - start));
        let start = Instant::now();
        browser.page("/me");
        table.row("A user's page (ms)").add(MCPYARD, millis(start.elapsed()));
        // At once, as the hub closes a connection that stays idle for as long as this loop takes.
        client.listen().await?;
        clients.push(client);
        tokens.push(token);
    }
    while yard.ensure_nothing_runs().await.is_err() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    tokio::time::sleep(SETTLE_TIME).await;
    table.row("Hub memory (MB)").target(AtMost(100.0)).add(MCPYARD, yard.hub()?.pss_bytes()? / 1e6);
    let cost = token_cost(harness, &mut yard, &tokens[0]).await?;
    Ok(vec![table, cost, neighbours(harness, &mut yard, &tokens).await?])
}

async fn start_hub(harness: &Harness, provider: &IdentityProvider) -> Result<Subject> {
    let mut entries: Map<_, _> =
        Server::echoes(SERVERS, Options::with_tools(TOOLS)).iter().map(Server::entry).collect();
    entries
        .values_mut()
        .skip(SERVERS - PERSONAL)
        .for_each(|entry| entry["env"] = json!({"TOKEN": "${user.TOKEN}"}));
    let mut yard = harness.mcpyard_with(entries.clone()).await?;
    let roles =
        json!({"all": {"groups": ["all"]}, "limited": {"groups": ["limited"], "callsPerMinute": 600}});
    let public_url = format!("http://127.0.0.1:{}", yard.port);
    let file = json!({"http": {"publicUrl": public_url}, "auth": {"oidc": provider.settings(), "roles": roles}, "servers": entries});
    yard.write(SERVER_FILE, &file.to_string())?;
    yard.start().await?;
    Ok(yard)
}

async fn connections(yard: &mut Subject, token: &str, count: usize) -> Result<Vec<Client>> {
    yard.key = Some(token.into());
    yard.clients(count, Transport::Http, Legacy).await
}

async fn token_cost(harness: &Harness, yard: &mut Subject, token: &str) -> Result<Table> {
    let mut table = Table::new("A call with an OAuth token, beside one with a key that is no user's");
    let key = yard.cli(&["key", "create", "plain"]).await?;
    let mut entries = [
        (KEY, connections(yard, key.trim(), CONNECTIONS).await?),
        (MCPYARD, connections(yard, token, CONNECTIONS).await?),
    ];
    let echo = Workload::echo(&yard.prefix);
    harness
        .interleave_times(2, &mut table, &mut entries, async |table, (name, clients)| {
            let all =
                drive(clients.iter_mut().map(|it| (it, &echo)), 1, harness.turn(), yard.hub.as_ref()).await?;
            table
                .row("Hub CPU, 32 connections (µs)")
                .target(WithinPercent(20.0, KEY))
                .add(name, all.cpu_micros_each);
            let one = drive([(&mut clients[0], &echo)], 1, harness.turn(), None).await?;
            table
                .row("Latency, one connection (µs)")
                .target(WithinPercent(20.0, KEY))
                .add(name, one.median_micros);
            Ok(())
        })
        .await?;
    Ok(table)
}

/// The load generator has one thread, so its own time for the flood counts against the hub too.
async fn neighbours(harness: &Harness, yard: &mut Subject, tokens: &[String]) -> Result<Table> {
    let mut table = Table::new("One user's calls while another floods the hub past callsPerMinute");
    let (mut own, mut flood) =
        (connections(yard, &tokens[0], 1).await?, connections(yard, &tokens[1], CONNECTIONS).await?);
    let echo = Workload::echo(&yard.prefix);
    let refused =
        Workload::named("tools/call", format!("{}echo", yard.prefix), r#"{"value":1}"#, Expected::AnyOutcome);
    harness
        .interleave(
            &mut table,
            &mut [("alone", 0), ("during a flood", CONNECTIONS)],
            async |table, (label, count)| {
                let flooding = async {
                    match count {
                        0 => Ok(()),
                        _ => drive(flood.iter_mut().map(|it| (it, &refused)), 1, harness.turn(), None)
                            .await
                            .map(drop),
                    }
                };
                let (sample, ()) =
                    tokio::try_join!(drive([(&mut own[0], &echo)], 1, harness.turn(), None), flooding)?;
                table.row("Latency (µs)").add(label, sample.median_micros);
                Ok(())
            },
        )
        .await?;
    Ok(table)
}
