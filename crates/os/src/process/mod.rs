//! Child processes: the only code that spawns or signals a server or an installer.

mod detached;
pub mod guardian;
pub mod platform;
mod spawner;
mod system;
mod table;

pub use detached::DetachedChildren;
pub use guardian::ProcessGroupGuard;
pub use spawner::{Child, ProcessGroup, Purpose, Spawner};
pub use system::SystemSpawner;
pub use table::ProcessTable;
