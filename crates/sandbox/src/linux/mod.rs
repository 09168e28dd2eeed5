//! Enforces a plan with namespaces, Landlock and seccomp.
//!
//! The hub starts its own program as a *helper*, which confines itself and then becomes the server. With rules, the
//! helper stays as the parent of the sandbox's first process, `init`, which starts the server.

mod channel;
mod guard;
mod helper;
mod init;
mod landlock;
mod launch;
mod mounts;
mod namespaces;
mod network;
mod pins;
mod root;
mod seccomp;
mod ssh;

pub use helper::{ARGUMENT, run_helper};
pub(crate) use launch::spawn_confined;
pub use launch::{cover_replaced_files, enable, unsupported};
