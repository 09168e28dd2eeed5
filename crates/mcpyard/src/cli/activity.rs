//! `activity`: the record of calls and actions.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use yard_api::words::{LocalTime, Quantity};
use yard_api::{Activity, ActivityQuery, Command, Event, Outcome};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{first_line, print_json, print_line, print_stderr, print_table};

const MAX_CAUSE_CHARS: usize = 160;

#[derive(clap::Args)]
pub struct Flags {
    /// Only what has this text in a name or a cause, ignoring case
    text: Option<String>,
    /// Only this server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only this client or key
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
    /// Only what this user did, and changes of their access
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only what ended this way
    #[arg(long, value_parser = outcomes())]
    outcome: Option<Outcome>,
    /// How many of the latest to print
    #[arg(short = 'n', long, default_value_t = 50, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    limit: u16,
    /// Only what came before the event with this id, to go further back
    #[arg(long, value_name = "ID")]
    before: Option<i64>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn outcomes() -> impl TypedValueParser<Value = Outcome> {
    PossibleValuesParser::new(["ok", "tool_error", "failed", "cancelled"])
        .try_map(|name| Outcome::named(&name).ok_or("there is no such outcome"))
}

pub fn run(locations: &Locations, flags: Flags) -> Result<()> {
    let Flags { text, server, client, user, outcome, limit, before, json } = flags;
    let user = user.map(|name| name.to_lowercase());
    let query = ActivityQuery { user, server, client, outcome, text, before, limit: limit.into() };
    let activity: Activity = ask(locations, Command::Activity(query))?;
    if json {
        print_json(&activity);
        return Ok(());
    }
    activity.warning.iter().for_each(|warning| print_stderr(format!("warning: {warning}")));
    let Some(since) = activity.since.map(|since| since.formatted("%F %R")) else {
        print_line("Nothing has been recorded yet.");
        return Ok(());
    };
    let Some(oldest) = activity.events.last() else {
        print_line(format!("Nothing matches. The record goes back to {since}."));
        return Ok(());
    };
    let header = ["TIME", "CLIENT", "SERVER", "TOOL OR ACTION", "OUTCOME", "TOOK", "CAUSE"];
    print_table(header, activity.events.iter().rev().map(row));
    let more = if activity.has_more {
        format!(" For older ones, add `--before {}`.", oldest.id)
    } else {
        String::new()
    };
    print_stderr(format!("\nThe record goes back to {since}.{more}"));
    Ok(())
}

fn row(event: &Event) -> [String; 7] {
    [
        event.at.clock(),
        event.client.clone(),
        event.server.clone().unwrap_or_default(),
        event.name.replace('\n', " "),
        event.outcome.to_string(),
        event.micros.map(Quantity::as_latency).unwrap_or_default(),
        first_line(event.error.as_deref().unwrap_or_default(), MAX_CAUSE_CHARS),
    ]
}
