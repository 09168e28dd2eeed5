//! Many sessions on one hub, with nothing running that is not in use.

mod browsers;
mod bursts;
mod connect;
mod late_tools;
mod list_key;
mod list_store;
mod lost_state;
mod on_demand;
mod ownership;
mod privacy;
mod profiles;
mod projects;
mod room;
mod roots;
mod stopping;
mod stored_lists;
mod variables;

use std::path::Path;

use yard_testkit::{Client, Era, Value, Yard, json};

fn sessions<const COUNT: usize>(yard: &Yard) -> [Client; COUNT] {
    std::array::from_fn(|number| yard.connect(Era::BOTH[number % 2], &[]))
}

/// Writes to the memory of server `a`, and gives the process that took the write.
#[track_caller]
fn remember(client: &Client, value: &str) -> u32 {
    yard_testkit::process::pid_in(&client.json("a-remember", json!({"value": value})))
}

#[track_caller]
fn recall(client: &Client) -> Value {
    client.json("a-recall", json!({}))["values"].take()
}

#[track_caller]
fn connect_in(yard: &Yard, folder: &Path) -> Client {
    Client::stdio(yard.command(&["connect"]).current_dir(folder), Era::Legacy)
}

/// Each start of a hub on demand asks the login shell for its PATH once, and this shell keeps count.
fn yard_that_counts_hubs() -> Yard {
    let yard = crate::yard();
    let shell = yard.script("shell", r#"echo >>"$0.runs""#);
    yard.with_env("SHELL", shell)
}

fn hubs_started(yard: &Yard) -> usize {
    std::fs::read(yard.path("shell.runs")).unwrap().len()
}
