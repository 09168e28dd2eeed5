//! From a user's clients to the hub, and back.

mod add;
mod doctor;
mod import;
mod origins;
mod packages;
mod projects;
mod setup;

use std::fs;
use std::path::Path;

use yard_testkit::{Client, Era, Output, Running, Value, Yard, json};

const CLAUDE: &str = "home/.claude.json";
const CURSOR: &str = "home/.cursor/mcp.json";

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// Writes a client's file with these entries, and gives its text.
fn give(yard: &Yard, file: &str, entries: Value) -> String {
    read(yard.write(file, format!("{:#}\n", json!({"mcpServers": entries}))))
}

fn entry(yard: &Yard, file: &str, name: &str) -> Value {
    serde_json::from_str::<Value>(&read(yard.path(file))).unwrap()["mcpServers"][name].clone()
}

/// The command of a client's entry.
fn command_of(yard: &Yard, entry: &Value) -> std::process::Command {
    let mut command = yard.program(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    command
}

#[track_caller]
fn launch(yard: &Yard, file: &str, name: &str) -> Client {
    Client::stdio(&mut command_of(yard, &entry(yard, file, name)), Era::Legacy)
}

#[track_caller]
fn run_with_input(yard: &Yard, arguments: &[&str], input: &str) -> Output {
    let mut running = Running::start(&mut yard.command(arguments));
    running.write(input.as_bytes()).unwrap();
    running.finish()
}
