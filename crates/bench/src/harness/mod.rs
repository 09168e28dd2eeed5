//! Where things are, and how the hubs under test are started and take turns.

mod machine;
mod peers;
mod subject;
mod yard;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

pub use machine::{Cores, available_bytes, describe_machine};
pub use peers::{MCP_HUB, MCP_PROXY};
pub use subject::{Subject, Transport};
pub use yard::SERVER_FILE;

use crate::echo;
use crate::report::Table;

#[derive(clap::Args)]
pub struct Harness {
    /// The binary to measure
    #[arg(long, default_value = "target/release/mcpyard", value_parser = absolute)]
    mcpyard: PathBuf,
    /// Where the peers and real servers are installed
    #[arg(long, default_value = "target/bench", value_parser = absolute)]
    installs: PathBuf,
    /// Turns for each hub, after one to warm up
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    pub rounds: u16,
    /// The length of a turn, in milliseconds
    #[arg(long, default_value_t = 400)]
    turn_ms: u64,
    /// Run the side-by-side scenarios only this way [default: both]
    #[arg(long)]
    pub cores: Option<Cores>,
    /// Leave these hubs out, or `direct` from the day
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    without: Vec<String>,
}

fn absolute(path: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(path)
}

/// A stdio server.
#[derive(Clone)]
pub struct Server {
    pub name: String,
    pub command: Vec<String>,
}

impl Server {
    pub fn echo(name: &str, options: echo::Options) -> Server {
        Server { name: name.into(), command: [vec![own_program()], options.arguments("echo")].concat() }
    }

    /// Echo servers named `s0`, `s1` and so on.
    pub fn echoes(count: usize, options: echo::Options) -> Vec<Server> {
        (0..count).map(|n| Server::echo(&format!("s{n}"), options)).collect()
    }
}

fn own_program() -> String {
    std::env::current_exe().expect("/proc is mounted").display().to_string()
}

impl Harness {
    pub fn turn(&self) -> Duration {
        Duration::from_millis(self.turn_ms)
    }

    /// A shorter turn, for scenarios with many cells.
    pub fn short_turn(&self) -> Duration {
        self.turn() / 8
    }

    pub fn log_path(&self) -> PathBuf {
        self.installs.join("stderr.log")
    }

    pub fn installed(&self, path: &str) -> String {
        self.installs.join(path).display().to_string()
    }

    pub fn chosen(&self, subjects: impl IntoIterator<Item = Subject>) -> Vec<Subject> {
        subjects.into_iter().filter(|each| !self.is_left_out(each.name)).collect()
    }

    pub fn is_left_out(&self, name: &str) -> bool {
        self.without.iter().any(|each| each == name)
    }

    /// Gives each entry a turn in each round, starting one further along every time, so that drift hits all alike.
    pub async fn interleave<T>(
        &self,
        table: &mut Table,
        entries: &mut [T],
        take_turn: impl AsyncFnMut(&mut Table, &mut T) -> Result<()>,
    ) -> Result<()> {
        self.interleave_times(1, table, entries, take_turn).await
    }

    /// Like [`Self::interleave`], with `times` as many rounds.
    pub async fn interleave_times<T>(
        &self,
        times: usize,
        table: &mut Table,
        entries: &mut [T],
        mut take_turn: impl AsyncFnMut(&mut Table, &mut T) -> Result<()>,
    ) -> Result<()> {
        for entry in entries.iter_mut() {
            take_turn(&mut Table::new("Warm-up"), entry).await?;
        }
        for round in 0..usize::from(self.rounds) * times {
            for place in 0..entries.len() {
                take_turn(table, &mut entries[(round + place) % entries.len()]).await?;
            }
        }
        Ok(())
    }

    /// Four reference servers from npm, `everything` first, and one from PyPI.
    pub fn real_servers(&self) -> Vec<Server> {
        let from_npm = |name: &str, arguments: &[&str]| {
            let script =
                format!("npm-servers/node_modules/@modelcontextprotocol/server-{name}/dist/index.js");
            let arguments = arguments.iter().map(|&argument| argument.into());
            let command = ["node".into(), self.installed(&script)].into_iter().chain(arguments).collect();
            Server { name: name.into(), command }
        };
        vec![
            from_npm("everything", &[]),
            from_npm("filesystem", &["."]),
            from_npm("memory", &[]),
            from_npm("sequential-thinking", &[]),
            Server { name: "time".into(), command: vec![self.installed("pypi-servers/bin/mcp-server-time")] },
        ]
    }
}
