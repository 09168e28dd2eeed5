//! Administration over MCP, and seeing what happened.

mod activity;
mod admin_tools;
mod draining;
mod records;
mod telemetry;

use yard_testkit::{Mock, Yard, json};

const SECRET: &str = "s3cret-of-the-entry";

/// The mocks `a` and `b`. Each has a secret in its environment, and prints it.
fn two_servers() -> (Yard, [Mock; 2]) {
    let yard = crate::yard();
    let mocks = ["a", "b"].map(|name| yard.mock(name, json!({"stderr": format!("{name} uses {SECRET}")})));
    let entry = |mock: &Mock| mock.entry_with(json!({"env": {"API_TOKEN": SECRET}}));
    yard.servers(json!({"a": entry(&mocks[0]), "b": entry(&mocks[1])}));
    (yard, mocks)
}
