//! Child processes and remote transports, each ending as the same [`Connection`].
//! It knows nothing of clients or keys.

mod connection;
mod demux;
mod handshake;
mod link;
mod lists;
mod offer;
pub mod pipe;
mod remote;
mod stdio;
mod upstream;

pub use connection::{Call, Connection, Request, Subscription};
pub use demux::{Event, Observer};
pub use handshake::Opening;
pub use link::{Closed, Failure, ServerRequest};
pub use remote::{Remote, Transport};
pub use stdio::{Command, without_stderr};
pub use upstream::{Target, Upstream};
