//! What the scripts are written with.

mod files;
pub mod loopback;
mod normalize;
mod processes;
mod roots;
mod run;
mod server;
mod session;
mod transcript;

pub use run::{BLOG, Run, SHOP};
pub use server::Server;
pub use session::Session;
