//! Servers and clients that bend the specification.

mod batches;
mod recovery;
#[cfg(target_os = "linux")]
mod table;
