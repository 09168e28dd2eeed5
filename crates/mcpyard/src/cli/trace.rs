//! `trace`: the live messages between clients, the hub and servers.

use anyhow::Result;
use yard_api::Command;
use yard_daemon::client::HubClient;
use yard_daemon::locations::Locations;
use yard_trace::Record;

use super::terminal::{escape_controls, first_line, print_line, print_stderr};

const MAX_CONTENT_CHARS: usize = 200;

#[derive(clap::Args)]
pub struct Flags {
    /// Only this server, and the clients' requests that go to it
    name: Option<String>,
    /// Print one JSON object a line, with the whole message
    #[arg(long)]
    json: bool,
}

pub fn run(locations: &Locations, Flags { name, json }: Flags) -> Result<()> {
    let greeting = format!("Tracing {}. Press Ctrl-C to stop.", name.as_deref().unwrap_or("every server"));
    let mut show = |step: &str| {
        if step.is_empty() {
            print_stderr(&greeting);
        } else if json {
            print_line(with_json_escapes(step));
        } else if let Ok(record) = serde_json::from_str::<Record>(step) {
            let content = first_line(&record.content(), MAX_CONTENT_CHARS);
            print_line(format!("{}  {content}", record.headline()));
        }
    };
    HubClient::open(locations)?.ask(Command::Trace { name }, &mut show)
}

/// Escapes in JSON's way what `print_line` would escape in Rust's, so that the line stays valid.
fn with_json_escapes(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    for character in line.chars() {
        match character >= '\u{7f}' && escape_controls(&character.to_string()).is_ascii() {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped
}
