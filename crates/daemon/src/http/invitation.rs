//! The way into the web UI, for a caller on the owner-only socket.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Result;
use yard_api::Invitation;
use yard_hub::Admin;
use yard_os::process::platform;

use super::reply::Refusal;
use crate::daemon::Daemon;

/// A hub on demand has no port until now.
pub fn invite(daemon: &Arc<Daemon>, asker: &Admin) -> Result<Invitation> {
    if daemon.hub.url().is_none() {
        super::start(daemon, super::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?, false, "localhost")?;
    }
    let origin =
        daemon.hub.url().unwrap_or_default().replace("//0.0.0.0:", "//127.0.0.1:").replace("[::]", "[::1]");
    let (path, file) = (daemon.ui.invite(asker), daemon.hub.file());
    let public = file.http.public_url.as_ref().filter(|_| !daemon.hub.is_on_demand());
    Ok(Invitation {
        public: public.map(|url| url.origin().ascii_serialization() + &path),
        local: origin + &path,
    })
}

/// Other users of the machine can read the link on a browser's command line, and might get there first.
/// Behind a proxy, which has a user of its own, `ui` starts no browser.
pub(super) async fn check_guest(hub: &yard_hub::Hub, [from, to]: [u16; 2]) -> Result<(), Refusal> {
    let user =
        tokio::task::spawn_blocking(move || platform::user_of_connection(from, to)).await.ok().flatten();
    let is_stranger = user.is_some_and(|user| user != 0 && user != rustix::process::geteuid().as_raw());
    if is_stranger && hub.file().http.public_url.is_none() {
        let advice =
            "This link works only for the user who runs the hub. Behind a proxy, set `http.publicUrl`.";
        return Err(Refusal::new(http::StatusCode::FORBIDDEN, advice));
    }
    Ok(())
}
