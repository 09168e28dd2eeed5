//! A mock MCP server, and a harness that drives the real `mcpyard` binary as a user would.
//!
//! Nothing here uses the product's crates, so a fault in them cannot hide behind the same fault here.
//! Everything panics on failure, with what it saw.

mod agents;
mod auth_server;
pub mod browser;
mod client;
pub mod http;
mod identity_provider;
mod mock;
#[cfg(target_os = "linux")]
pub mod namespace;
mod normalize;
pub mod postgres;
pub mod process;
pub mod replicas;
pub mod server;
pub mod site;
pub mod third_party;
mod wait;
mod yard;

pub use agents::Agent;
pub use auth_server::AuthServer;
pub use client::{Client, ClientOptions, Era, text_of};
pub use identity_provider::IdentityProvider;
pub use mock::{Mock, Remote, mock_server};
#[cfg(target_os = "linux")]
pub use namespace::offline;
pub use normalize::normalize;
pub use process::{Output, Running, is_alive};
pub use serde_json::{Value, json};
pub use wait::{WAIT_TIMEOUT, at_once, wait_for, wait_until, wait_within};
pub use yard::{Hub, Yard};

/// The one revision of the stateless era.
pub const MODERN: &str = "2026-07-28";
/// The revisions that open with `initialize`, oldest first.
pub const LEGACY: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

/// Asserts that a text contains each of the parts.
#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}
