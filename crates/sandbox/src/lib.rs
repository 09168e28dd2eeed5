//! Confines servers and installers. `docs/sandbox.md` says what each level stops.
//!
//! A [`Sandbox`] says what a process may have. `plan` turns that into real paths, and the platform's module enforces
//! the plan. The hub itself carries the connections of a server that has a list of hosts, in `network`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
mod network;
mod plan;
mod policy;
mod refusal;
mod request;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod spawn;

#[cfg(target_os = "linux")]
pub use linux::{ARGUMENT, cover_replaced_files, enable, run_helper, unsupported};
#[cfg(not(target_os = "linux"))]
pub use macos::{cover_replaced_files, enable, unsupported};
pub use network::has_unsupported_proxy;
pub use plan::Invocation;
pub use policy::{Guard, Level, Rules, Sandbox, UserFiles};
pub use refusal::{OnRefusal, Refusal, guard_hint};
pub use request::Request;
pub use spawn::spawn;
