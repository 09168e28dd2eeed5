//! What a user waits for when nothing is running yet.

use std::time::Instant;

use anyhow::Result;
use yard_test_registry::{Release, TestRegistry};
use yard_wire::Era::Legacy;

use super::millis;
use crate::load::{Expected, Work};
use crate::report::Target::{TimesLess, WithinPercent};
use crate::report::{MCPYARD, Table};
use crate::rig::{Contestant, Front, Rig, Server};

/// Node's own start varies by more than the target, so this scenario needs more rounds than the others.
const ROUNDS_FOR_EACH: usize = 10;
const DIRECT: &str = "direct";

pub async fn measure(rig: &Rig) -> Result<Table> {
    let mut table = Table::new("First use");
    let servers = rig.real_servers();
    let mut contestants = [rig.mcpyard(&servers).await?, rig.direct(DIRECT, &servers[0])?];
    let list = Work::new("tools/list", String::new(), Expected::Mentions(&["get-sum"]));
    rig.interleave_times(ROUNDS_FOR_EACH, &mut table, &mut contestants, async |table, contestant| {
        contestant.start().await?;
        if contestant.name == MCPYARD {
            // Its port opens before it is up.
            contestant.ensure_nothing_runs().await?;
        }
        let name = format!("{}echo", contestant.prefix);
        let call = Work::named("tools/call", name, r#"{"message":"hi"}"#, Expected::Mentions(&["Echo: hi"]));
        let row = table.row("Launch and list `server-everything`; ours with the hub up (ms)");
        row.target(TimesLess(50.0, DIRECT)).add(contestant.name, launch_and_ask(contestant, &list).await?);
        let row = table.row("Its first call; ours in an open session, direct with its launch (ms)");
        row.target(WithinPercent(5.0, DIRECT)).add(contestant.name, first_call(contestant, &call).await?);
        contestant.hub = None;
        Ok(())
    })
    .await?;
    install(rig, &mut table).await?;
    Ok(table)
}

async fn launch_and_ask(contestant: &Contestant, work: &Work) -> Result<f64> {
    let start = Instant::now();
    Ok(millis(contestant.client(Front::Stdio, Legacy).await?.ask(work).await? - start))
}

async fn first_call(contestant: &Contestant, call: &Work) -> Result<f64> {
    if contestant.name == DIRECT {
        return launch_and_ask(contestant, call).await;
    }
    let mut session = contestant.client(Front::Stdio, Legacy).await?;
    contestant.ensure_nothing_runs().await?;
    let start = Instant::now();
    Ok(millis(session.ask(call).await? - start))
}

/// The registry is on loopback and the package tiny, so that the hub's own share shows.
async fn install(rig: &Rig, table: &mut Table) -> Result<()> {
    let registry = TestRegistry::start();
    let command = serde_json::json!(Server::echo("echo", Default::default()).command);
    let source = format!(
        "const [program, ...rest] = {command}; require('child_process').spawn(program, rest, {{stdio: 'inherit'}});"
    );
    registry.publish(Release::npm("echo-server", "1.0.0").program("echo-server", &source).days_old(30));
    rig.interleave(table, &mut [MCPYARD, DIRECT], async |table, &mut name| {
        let installed =
            Server { name: "echo".into(), command: vec!["./node_modules/.bin/echo-server".into()] };
        let mut contestant =
            if name == MCPYARD { rig.mcpyard(&[]).await? } else { rig.direct(DIRECT, &installed)? };
        contestant.environment.push(("npm_config_registry", registry.npm_url()));
        contestant.start().await?;
        let start = Instant::now();
        let prefix = if name == MCPYARD {
            contestant.cli(&["add", "echo", "--npm", "echo-server"]).await.map(|_| "echo-")?
        } else {
            let flags = ["--prefix=.", "--no-audit", "--no-fund", "--no-update-notifier"];
            contestant.run(&[&["npm", "install", "echo-server"], &flags[..]].concat()).await.map(|_| "")?
        };
        let answered = contestant.client(Front::Stdio, Legacy).await?.ask(&Work::echo(prefix)).await?;
        table.row("Install a small npm package and call it (ms)").add(name, millis(answered - start));
        Ok(())
    })
    .await
}
