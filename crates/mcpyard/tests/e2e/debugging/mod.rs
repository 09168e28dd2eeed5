//! For a server's author: `trace`, `watch` and `restart --pid`.

mod restart;
mod trace;
mod watch;
