//! `logs`: what servers wrote to stderr, and what the hub did with them.

use anyhow::Result;
use yard_api::Command;
use yard_api::words::LocalTime;
use yard_daemon::client::HubClient;
use yard_daemon::locations::Locations;
use yard_journal::LogLine;

use super::terminal::print_line;

#[derive(clap::Args)]
pub struct Flags {
    /// Only this server
    name: Option<String>,
    /// Keep printing new lines
    #[arg(short, long)]
    follow: bool,
    /// How many earlier lines to print
    #[arg(short = 'n', long, default_value_t = 200, value_name = "COUNT")]
    lines: usize,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(locations: &Locations, Flags { name, follow, lines, json }: Flags) -> Result<()> {
    let mut show = |step: &str| match serde_json::from_str::<LogLine>(step) {
        Ok(line) if !json => print_line(format!("{} {} | {}", line.at.clock(), line.server, line.text)),
        _ => print_line(step),
    };
    HubClient::open(locations)?.ask(Command::Logs { name, lines, follow }, &mut show)
}
