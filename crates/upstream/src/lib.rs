//! Child processes and remote transports, each ending as the same [`Connection`].
//! It knows nothing of clients or keys.

mod connection;
mod handshake;
mod link;
mod lists;
mod offer;
pub mod pipe;
pub mod process;
mod remote;
pub mod socket;
mod switchboard;
mod upstream;

pub use connection::{Call, Connection, Request, Subscription};
pub use handshake::{Hello, Opening};
pub use link::{Ask, Closed, Failure};
pub use lists::ListKind;
pub use process::Command;
pub use remote::{Remote, Transport};
pub use switchboard::{Event, Observer};
pub use upstream::{Target, Upstream};
