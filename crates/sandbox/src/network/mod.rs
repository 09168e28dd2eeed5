//! The hub's side of a list of hosts. The server has no route out, so the hub makes each allowed connection for it.

#[cfg(target_os = "linux")]
mod dns;
mod gate;
mod proxy;
#[cfg(target_os = "linux")]
mod relay;

#[cfg(target_os = "linux")]
pub(crate) use dns::serve_dns;
pub(crate) use gate::Gate;
pub use gate::has_unsupported_proxy;
#[cfg(not(target_os = "linux"))]
pub(crate) use proxy::serve_proxy;
#[cfg(target_os = "linux")]
pub(crate) use relay::serve_listener;
