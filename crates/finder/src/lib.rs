//! Finds servers to add, among the profiles and in an MCP registry, and makes an entry of one.
//!
//! A registry's text is not trusted. It reaches an entry only as literal text, and only through a [`Recipe`], whose
//! preview shows all that the entry will run or reach.

mod listing;
mod profiled;
mod recipe;
mod registry;
mod search;
mod server_json;

pub use listing::{Listing, Origin};
pub use profiled::{profiled, profiled_server};
pub use recipe::{Input, Recipe};
pub use registry::Registry;
pub use search::{Found, find};
