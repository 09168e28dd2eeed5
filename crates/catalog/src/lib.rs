//! What servers list, the names under which clients see it, and who may see what. It does no I/O.

mod catalog;
mod definitions;
mod digest;
mod item;
mod names;
mod placeholder;
mod table;
mod visibility;

pub use catalog::{Catalog, List, Omitted, Quirks};
pub use definitions::{Definition, INSTRUCTIONS};
pub use digest::digest;
pub use item::Item;
pub use names::{could_name, has_hash, may_clash};
pub use placeholder::{CONNECT_TOOL, placeholder_catalog};
pub use table::{Route, RouteTable, RouteTables, ServerRoutes, qualified};
pub use visibility::{ToolAccess, Visibility, denies};
