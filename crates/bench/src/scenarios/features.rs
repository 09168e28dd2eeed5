//! Everything but the plain call, small and large, through each transport.

use anyhow::{Context, Result};
use yard_wire::Era::Legacy;

use crate::echo::Options;
use crate::echo::content::Shape;
use crate::harness::{Harness, Server, Transport};
use crate::load::{Expected, Workload, drive};
use crate::report::Table;

fn works(prefix: &str) -> Vec<(String, Workload)> {
    let mut works = Vec::new();
    for shape in [Shape::Plain, Shape::Code, Shape::Rows] {
        works.push((format!("1 MiB argument, {}", shape.name()), Workload::large_argument(prefix, shape)));
        works.push((format!("1 MiB result, {}", shape.name()), Workload::large_result(prefix, shape)));
    }
    let others = [
        ("Read a small resource", Workload::resource(Shape::Small)),
        ("Read a 1 MiB resource", Workload::resource(Shape::Plain)),
        ("List 1,000 resources", Workload::list("resources/list", 1000)),
        ("Get a small prompt", Workload::prompt(prefix, Shape::Small)),
        ("Get a 1 MiB prompt", Workload::prompt(prefix, Shape::Plain)),
        ("List 1,000 prompts", Workload::list("prompts/list", 1000)),
        ("A call with one progress step", Workload::progress(prefix, 1)),
        ("A call with 1,000 progress steps", Workload::progress(prefix, 1000)),
    ];
    works.extend(others.map(|(label, work)| (label.into(), work)));
    works
}

pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("Features, one core (median latency in µs)");
    let servers = [Server::echo("echo", Options { others: 1000, ..Options::default() })];
    let (direct, mut yard) = (harness.direct("direct", &servers[0])?, harness.mcpyard(&servers).await?);
    yard.start().await?;
    let mut entries = vec![("No hub, stdio", works(""), direct.client(Transport::Stdio, Legacy).await?)];
    for transport in Transport::BOTH {
        entries.push((transport.label(), works(&yard.prefix), yard.client(transport, Legacy).await?));
    }
    harness
        .interleave(&mut table, &mut entries, async |table, (column, works, client)| {
            for (label, work) in &*works {
                let sample = drive([(&mut *client, work)], 1, harness.short_turn(), None).await;
                table
                    .row(label)
                    .add(column, sample.with_context(|| format!("{label}, {column}"))?.median_micros);
            }
            Ok(())
        })
        .await?;
    search(harness, &mut table, "Search 100 tools", 2).await?;
    search(harness, &mut table, "Search 10,000 tools", 200).await?;
    Ok(table)
}

async fn search(harness: &Harness, table: &mut Table, label: &str, servers: usize) -> Result<()> {
    let mut yard = harness.mcpyard(&Server::echoes(servers, Options::with_tools(50))).await?;
    yard.key = Some(yard.cli(&["key", "create", "searcher", "--search"]).await?.trim().into());
    yard.connect.push("--search".into());
    yard.start().await?;
    let query = r#"{"query":"remove the invoice of a customer"}"#;
    let work =
        Workload::named("tools/call", "yard-search".into(), query, Expected::Mentions(&["delete_invoice"]));
    let mut entries = Vec::new();
    for transport in Transport::BOTH {
        entries.push((transport.label(), yard.client(transport, Legacy).await?));
    }
    harness
        .interleave(table, &mut entries, async |table, (column, client)| {
            table
                .row(label)
                .add(column, drive([(client, &work)], 1, harness.short_turn(), None).await?.median_micros);
            Ok(())
        })
        .await
}
