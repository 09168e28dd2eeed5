//! What makes several replicas one hub. PostgreSQL does all the coordinating.
//!
//! [`SharedState`] is what they have in common, with a copy in each one's memory. A [`Replica`] is one of them: it
//! proves that it is alive, and holds leases and locks for as long as it does.

mod leases;
mod locks;
mod peer_token;
mod replica;
mod shared_state;
mod volume;

pub use leases::{Holder, server_lease};
pub use locks::{Lock, lock};
pub use peer_token::{CLIENT_HEADER, PEER_HEADER, Purpose, SERVERS_PATH, peer_token, read_peer_token};
pub use replica::{Peer, Replica, replica};
pub use shared_state::{Entry, Kind, SharedState};
pub use volume::{VOLUME_FOLDER, check_volume, mark_volume};

pub const DATABASE_VARIABLE: &str = "MCPYARD_DATABASE_URL";
