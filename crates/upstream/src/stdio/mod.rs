//! Servers that run as child processes and speak MCP on their stdin and stdout.

mod child;
mod command;
mod stderr;

pub(crate) use child::Child;
pub use command::Command;
