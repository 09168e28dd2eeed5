//! JSON-RPC over raw bytes, framing, and translation between MCP's eras. It does no I/O.
//!
//! A message is read two levels deep. Everything below stays the bytes that its sender wrote.

pub mod era;
mod era_features;
mod error;
pub mod headers;
mod hello;
mod json;
mod lines;
mod list_kind;
mod message;
mod object;
mod pieces;
pub mod repair;
mod revision;
mod scanner;
pub mod sse;

pub use error::{RpcError, code};
pub use hello::ServerHello;
pub use json::Json;
pub use lines::{Frame, LineBuffer};
pub use list_kind::ListKind;
pub use message::{Malformed, Message, Outcome};
pub use object::Object;
pub use pieces::{Pieces, Sink};
pub use revision::{Era, Revision};

/// The largest message in either direction.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The most messages in a client's batch.
pub const MAX_BATCH_MESSAGES: usize = 256;

/// The deepest nesting in a client's message. Common parsers give up soon after, and then answer no one.
pub const MAX_DEPTH: usize = 128;
