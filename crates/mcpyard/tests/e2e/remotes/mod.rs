//! Servers and clients that bend the specification.

mod batches;
mod recovery;
mod table;
