//! Child processes: the only place that spawns or signals a server.

pub mod allocator;
mod child;
mod detached;
pub mod guardian;
pub mod platform;
#[cfg(feature = "stand-ins")]
pub mod stand_in;
mod stderr;
mod tree;

pub(crate) use child::Child;
pub use child::Command;
pub use detached::DetachedChildren;
pub use stderr::without_stderr;
pub(crate) use stderr::{LINE_BYTES, shortened};
pub use tree::ProcessTable;
