//! The MCP client side of the hub: one [`Connection`] type over stdio, Streamable HTTP and legacy SSE.
//! It knows nothing of the hub's clients or keys.

mod connection;
mod demux;
mod error;
mod handshake;
mod link;
mod lists;
mod observer;
mod offer;
pub mod pipe;
mod remote;
mod server_request;
mod stdio;
mod upstream;

pub use connection::{Call, Connection, Request, Subscription};
pub use demux::Event;
pub use error::{Cause, Closed, Failure, without_server_text};
pub use handshake::Opening;
pub use observer::Observer;
pub use remote::{Remote, Transport};
pub use server_request::ServerRequest;
pub use stdio::Command;
pub use upstream::{Target, Upstream};
