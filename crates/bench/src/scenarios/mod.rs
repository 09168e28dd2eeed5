//! What is measured. Each scenario gives one table or more.

mod activity;
pub mod day;
mod features;
mod first_use;
mod growth;
mod many_clients;
mod many_servers;
mod pages;
mod pairings;
mod replicas;
mod sandbox;
mod sessions;
mod side_by_side;
mod teams;
mod telemetry;

use std::fs::File;
use std::io::{Write, stderr, stdout};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::harness::{Cores, Harness, describe_machine};
use crate::report::Table;

const MEBIBYTE: f64 = (1 << 20) as f64;
/// How long to wait after the last request before measuring a process at rest.
const SETTLE_TIME: Duration = Duration::from_secs(3);
/// Only a hang takes this long.
const SCENARIO_TIMEOUT: Duration = Duration::from_secs(1800);

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Scenario {
    /// Calls and memory over HTTP, beside the peers
    Http,
    /// CPU when nothing is asked, beside the peers
    Idle,
    /// A list of 1,000 tools over HTTP, beside the peers
    List,
    /// From launch to a full list of 20 servers, beside mcp-proxy
    Launch,
    /// Calls and lists through `connect`, beside mcp-hub
    Stdio,
    /// The memory of 75 sessions with five real servers
    Sessions,
    /// The wait for a first list, a first call and a first install
    FirstUse,
    /// What the sandbox adds to a start, to memory and to a call, beside sandbox-runtime
    Sandbox,
    /// Each transport, era and kind of server
    Pairings,
    /// Large values of each shape, resources, prompts, progress and search
    Features,
    /// 1,000 clients hearing a change, and 100 keys
    Crowd,
    /// Lists, `status` and `reload` with 200 and 1,000 servers
    ManyServers,
    /// The first start of 1,000 servers, a change of 50,000 tools, and `connect` after a long list
    Growth,
    /// Each page of the web UI, with 200 and 1,000 servers
    Pages,
    /// The pages and filters with 5 million calls on record, and what recording costs
    Activity,
    /// 1,000 signed-in users, and a token beside a key
    Teams,
    /// A forwarded call, the load on the database, and how soon a change or a death takes effect
    Replicas,
    /// A call with OpenTelemetry off and on
    Telemetry,
    /// Ten sessions' work with real servers, beside the same entries under `npx` and `uvx`
    Day,
}

impl Scenario {
    fn cores(self, harness: &Harness) -> Vec<Cores> {
        match self {
            Self::Http | Self::List | Self::Launch | Self::Stdio => {
                harness.cores.map_or(vec![Cores::One, Cores::All], |cores| vec![cores])
            }
            Self::Pairings | Self::Features | Self::Crowd | Self::Sandbox => vec![Cores::One],
            _ => vec![Cores::All],
        }
    }

    async fn measure(self, harness: &Harness, day: &day::Options, cores: Cores) -> Result<Vec<Table>> {
        let table = match self {
            Self::Http => side_by_side::http(harness, cores).await,
            Self::Idle => side_by_side::idle(harness).await,
            Self::List => side_by_side::list(harness, cores).await,
            Self::Launch => side_by_side::launch(harness, cores).await,
            Self::Stdio => side_by_side::stdio(harness, cores).await,
            Self::Sessions => sessions::measure(harness).await,
            Self::FirstUse => first_use::measure(harness).await,
            Self::Sandbox => sandbox::measure(harness).await,
            Self::Pairings => pairings::measure(harness).await,
            Self::Features => features::measure(harness).await,
            Self::Crowd => many_clients::measure(harness).await,
            Self::ManyServers => many_servers::measure(harness).await,
            Self::Growth => growth::measure(harness).await,
            Self::Pages => pages::measure(harness).await,
            Self::Telemetry => telemetry::measure(harness).await,
            Self::Activity => return activity::measure(harness).await,
            Self::Teams => return teams::measure(harness).await,
            Self::Replicas => return replicas::measure(harness).await,
            Self::Day => return day::measure(harness, day).await,
        };
        Ok(vec![table?])
    }
}

pub async fn run(harness: &Harness, day: &day::Options, chosen: &[Scenario]) -> Result<()> {
    let (_, max_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, max_files, max_files)?;
    File::create(harness.log_path())?;
    writeln!(stdout(), "{} Each cell is a median, then the lowest and highest turn.\n", describe_machine()?)?;
    let mut failures = 0;
    for &scenario in if chosen.is_empty() { Scenario::value_variants() } else { chosen } {
        for cores in scenario.cores(harness) {
            cores.pin()?;
            let start = Instant::now();
            let outcome = tokio::time::timeout(SCENARIO_TIMEOUT, scenario.measure(harness, day, cores)).await;
            match outcome.context("it hangs").flatten() {
                Ok(tables) => tables.iter().try_for_each(|table| writeln!(stdout(), "{table}"))?,
                Err(error) => {
                    failures += 1;
                    writeln!(stdout(), "**{scenario:?}, {}, failed:** {error:#}\n", cores.label())?;
                }
            }
            writeln!(stderr(), "{scenario:?} took {:.0?}", start.elapsed())?;
        }
    }
    ensure!(failures == 0, "a scenario failed; the hubs' output is in {}", harness.log_path().display());
    Ok(())
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
