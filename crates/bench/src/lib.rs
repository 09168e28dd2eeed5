//! Measures mcpyard beside other hubs and prints Markdown tables. `scripts/bench` builds and runs it.
#![cfg(target_os = "linux")]

mod echo;
mod harness;
mod load;
mod process;
mod report;
mod scenarios;

use anyhow::{Result, bail};
use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "scripts/bench", args_conflicts_with_subcommands = true, args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    server: Option<Server>,
    /// What to measure [default: everything]
    scenarios: Vec<scenarios::Scenario>,
    #[command(flatten)]
    harness: harness::Harness,
    /// Download the day's packages, and measure nothing
    #[arg(long, hide = true)]
    download: bool,
    #[command(flatten)]
    day: scenarios::day::Options,
}

/// The benchmark launches itself as each of these.
#[derive(Subcommand)]
enum Server {
    #[command(hide = true)]
    Echo(echo::Options),
    #[command(hide = true)]
    Floor {
        #[command(flatten)]
        options: echo::Options,
        #[arg(long)]
        port: u16,
    },
}

pub fn main() -> Result<()> {
    let arguments = Arguments::parse();
    match arguments.server {
        Some(Server::Echo(options)) => echo::transports::serve_stdio(options),
        Some(Server::Floor { options, port }) => block_on(echo::transports::serve_http(options, port)),
        None if arguments.download => scenarios::day::download(&arguments.harness, &arguments.day),
        None => block_on(async {
            // Returning drops the scenario, which ends every process that it started.
            tokio::select! {
                outcome = scenarios::run(&arguments.harness, &arguments.day, &arguments.scenarios) => outcome,
                _ = tokio::signal::ctrl_c() => bail!("interrupted"),
            }
        }),
    }
}

fn block_on(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    tokio::task::LocalSet::new().block_on(&runtime, work)
}
