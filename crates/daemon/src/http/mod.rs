//! The HTTP transport: MCP, health, metrics and the web UI on one port.

mod access;
mod batch;
mod body;
mod connections;
mod delivery;
mod event_queue;
mod listener;
mod mcp;
mod metrics;
mod oauth;
mod replicas;
mod reply;
mod router;
mod sessions;
mod ui_link;

pub use listener::{address, bind, start};
pub use replicas::Replicas;
pub use ui_link::ui_link;
