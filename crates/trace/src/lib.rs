//! The live messages between clients, the hub and servers.
//!
//! Transports tell the [`Tracer`] of each message. With no [`Reader`] that costs one atomic load, and nothing is kept.
//! A reader has a bounded queue of its own, and loses messages rather than hold up a call.

mod capture;
mod pairing;
mod reader;
mod record;
mod tracer;

pub use capture::{Direction, Peer};
pub use reader::Reader;
pub use record::{Kind, Record};
pub use tracer::Tracer;
