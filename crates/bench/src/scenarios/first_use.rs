//! What a user waits for when nothing is running yet.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, json};
use yard_test_registry::{Release, TestRegistry};
use yard_wire::Era::Legacy;

use super::millis;
use crate::harness::{Harness, Server, Subject, Transport};
use crate::load::{Expected, Workload};
use crate::report::Target::{TimesLess, WithinPercent};
use crate::report::{MCPYARD, Table};

/// Node's own start varies by more than the target, so this scenario needs more rounds than the others.
const ROUNDS_MULTIPLIER: usize = 10;
const DIRECT: &str = "direct";
const IMPORTED_SERVERS: usize = 25;

pub async fn measure(harness: &Harness) -> Result<Table> {
    let mut table = Table::new("First use");
    let servers = harness.real_servers();
    let mut subjects = [harness.mcpyard(&servers).await?, harness.direct(DIRECT, &servers[0])?];
    let list = Workload::new("tools/list", String::new(), Expected::Mentions(&["get-sum"]));
    harness
        .interleave_times(ROUNDS_MULTIPLIER, &mut table, &mut subjects, async |table, subject| {
            subject.start().await?;
            if subject.name == MCPYARD {
                // Its port opens before it is ready, so wait for a reply to `status`.
                subject.ensure_nothing_runs().await?;
            }
            let name = format!("{}echo", subject.prefix);
            let call =
                Workload::named("tools/call", name, r#"{"message":"hi"}"#, Expected::Mentions(&["Echo: hi"]));
            let row = table.row("Launch and list `server-everything`; ours with the hub up (ms)");
            row.target(TimesLess(50.0, DIRECT)).add(subject.name, launch_and_request(subject, &list).await?);
            let row = table.row("Its first call; ours in an open session, direct with its launch (ms)");
            row.target(WithinPercent(5.0, DIRECT)).add(subject.name, first_call(subject, &call).await?);
            subject.hub = None;
            Ok(())
        })
        .await?;
    install(harness, &mut table).await?;
    import(harness, &mut table).await?;
    Ok(table)
}

async fn launch_and_request(subject: &Subject, work: &Workload) -> Result<f64> {
    let start = Instant::now();
    Ok(millis(subject.client(Transport::Stdio, Legacy).await?.request(work).await? - start))
}

async fn first_call(subject: &Subject, call: &Workload) -> Result<f64> {
    if subject.name == DIRECT {
        return launch_and_request(subject, call).await;
    }
    let mut session = subject.client(Transport::Stdio, Legacy).await?;
    subject.ensure_nothing_runs().await?;
    let start = Instant::now();
    Ok(millis(session.request(call).await? - start))
}

/// The registry is on loopback and each package tiny, so that the hub's own share shows.
fn publish_echo_server(registry: &TestRegistry, name: &str) {
    let command = json!(Server::echo("echo", Default::default()).command);
    let source = format!(
        "const [program, ...rest] = {command}; require('child_process').spawn(program, rest, {{stdio: 'inherit'}});"
    );
    registry.publish(Release::npm(name, "1.0.0").program(name, &source).days_old(30));
}

async fn npm_install(subject: &Subject, package: &str) -> Result<()> {
    // npm drops an argument that names its prefix.
    let prefix = format!("--prefix=./in-{package}");
    let flags = ["--no-audit", "--no-fund", "--no-update-notifier"];
    subject.run(&[&["npm", "install", package, &prefix], &flags[..]].concat()).await.map(drop)
}

async fn install(harness: &Harness, table: &mut Table) -> Result<()> {
    let registry = TestRegistry::start();
    publish_echo_server(&registry, "echo-server");
    harness
        .interleave(table, &mut [MCPYARD, DIRECT], async |table, &mut name| {
            let installed = Server {
                name: "echo".into(),
                command: vec!["./in-echo-server/node_modules/.bin/echo-server".into()],
            };
            let mut subject = if name == MCPYARD {
                harness.mcpyard(&[]).await?
            } else {
                harness.direct(DIRECT, &installed)?
            };
            subject.environment.push(("npm_config_registry", registry.npm_url()));
            subject.start().await?;
            let start = Instant::now();
            let prefix = if name == MCPYARD {
                subject.cli(&["add", "echo", "--npm", "echo-server"]).await.map(|_| "echo-")?
            } else {
                npm_install(&subject, "echo-server").await.map(|()| "")?
            };
            let answered =
                subject.client(Transport::Stdio, Legacy).await?.request(&Workload::echo(prefix)).await?;
            table.row("Install a small npm package and call it (ms)").add(name, millis(answered - start));
            Ok(())
        })
        .await
}

/// Ours begins with no hub, and also starts and lists each server. The bare installs run as many at once as ours do.
async fn import(harness: &Harness, table: &mut Table) -> Result<()> {
    let registry = TestRegistry::start();
    let packages = Vec::from_iter((0..IMPORTED_SERVERS).map(|number| format!("echo-server-{number}")));
    packages.iter().for_each(|package| publish_echo_server(&registry, package));
    let entries =
        Map::from_iter(packages.iter().zip(["", "@latest"].iter().cycle()).map(|(package, tag)| {
            (package.clone(), json!({"command": "npx", "args": ["-y", format!("{package}{tag}")]}))
        }));
    let at_once = std::thread::available_parallelism()?.get().max(4);
    harness
        .interleave(table, &mut [MCPYARD, DIRECT], async |table, &mut name| {
            let mut subject =
                if name == MCPYARD { harness.mcpyard(&[]).await? } else { Subject::new(harness, DIRECT)? };
            subject.environment.push(("npm_config_registry", registry.npm_url()));
            subject.write(".claude.json", &json!({"mcpServers": entries}).to_string())?;
            let start = Instant::now();
            let elapsed = if name == MCPYARD {
                let (report, elapsed) = (subject.cli(&["import", "--yes"]).await, start.elapsed());
                subject.cli(&["stop"]).await?;
                ensure!(
                    report?.contains(&format!("rewritten: {IMPORTED_SERVERS}.")),
                    "a server was left out"
                );
                elapsed
            } else {
                let installs = stream::iter(&packages).map(|package| npm_install(&subject, package));
                installs.buffer_unordered(at_once).try_collect::<()>().await?;
                start.elapsed()
            };
            let row = table.row("First `import` of 25 servers; direct is their 25 bare installs (ms)");
            row.add(name, millis(elapsed));
            Ok(())
        })
        .await
}
