//! Servers of every kind behind one endpoint.

mod commands;
mod errors;
mod isolation;
mod keys;
mod lifecycle;
mod rebinding;
mod routing;
mod saving;
mod server_file;
mod upstreams;
mod waiting;
