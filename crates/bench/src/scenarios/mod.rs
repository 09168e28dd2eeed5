//! What is measured. Each scenario gives one table.

mod crowd;
mod features;
mod first_use;
mod many_servers;
mod pages;
mod pairings;
mod sessions;
mod side_by_side;

use std::fs::File;
use std::io::{Write, stderr, stdout};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use crate::report::Table;
use crate::rig::{Cores, Rig, describe_machine};

const MEBIBYTE: f64 = (1 << 20) as f64;
/// How long after its last work a process counts as at rest.
const SETTLING: Duration = Duration::from_secs(3);
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(900);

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
    /// Each front, era and kind of server
    Pairings,
    /// Large values of each shape, resources, prompts, progress and search
    Features,
    /// 1,000 clients hearing a change, and 100 keys
    Crowd,
    /// Lists, `status` and `reload` with 200 and 1,000 servers
    ManyServers,
    /// Each page of the web UI, with 200 and 1,000 servers
    Pages,
}

impl Scenario {
    fn cores(self, rig: &Rig) -> Vec<Cores> {
        match self {
            Self::Http | Self::List | Self::Launch | Self::Stdio => {
                rig.cores.map_or(vec![Cores::One, Cores::All], |cores| vec![cores])
            }
            Self::Pairings | Self::Features | Self::Crowd => vec![Cores::One],
            _ => vec![Cores::All],
        }
    }

    async fn measure(self, rig: &Rig, cores: Cores) -> Result<Table> {
        match self {
            Self::Http => side_by_side::http(rig, cores).await,
            Self::Idle => side_by_side::idle(rig).await,
            Self::List => side_by_side::list(rig, cores).await,
            Self::Launch => side_by_side::launch(rig, cores).await,
            Self::Stdio => side_by_side::stdio(rig, cores).await,
            Self::Sessions => sessions::measure(rig).await,
            Self::FirstUse => first_use::measure(rig).await,
            Self::Pairings => pairings::measure(rig).await,
            Self::Features => features::measure(rig).await,
            Self::Crowd => crowd::measure(rig).await,
            Self::ManyServers => many_servers::measure(rig).await,
            Self::Pages => pages::measure(rig).await,
        }
    }
}

pub async fn run(rig: &Rig, chosen: &[Scenario]) -> Result<()> {
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    File::create(rig.log_path())?;
    writeln!(stdout(), "{} Each cell is a median, then the lowest and highest turn.\n", describe_machine()?)?;
    let mut failures = 0;
    for &scenario in if chosen.is_empty() { Scenario::value_variants() } else { chosen } {
        for cores in scenario.cores(rig) {
            cores.pin()?;
            let start = Instant::now();
            let outcome = tokio::time::timeout(PATIENCE, scenario.measure(rig, cores)).await;
            match outcome.context("it hangs").flatten() {
                Ok(table) => writeln!(stdout(), "{table}")?,
                Err(error) => {
                    failures += 1;
                    writeln!(stdout(), "**{scenario:?}, {}, failed:** {error:#}\n", cores.label())?;
                }
            }
            writeln!(stderr(), "{scenario:?} took {:.0?}", start.elapsed())?;
        }
    }
    ensure!(failures == 0, "a scenario failed; the contestants' output is in {}", rig.log_path().display());
    Ok(())
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
