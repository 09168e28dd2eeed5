//! Makes the one-time link that `mcpyard ui` asks for over the socket.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::OptionFuture;
use yard_admin::Admin;
use yard_api::Invitation;

use super::listener::{bind, start};
use crate::daemon::Daemon;

/// Opens a loopback port first if the hub has none, as one on demand does not.
pub async fn ui_link(daemon: &Arc<Daemon>, admin: &Admin) -> Result<Invitation> {
    if daemon.hub.url().is_none() {
        start(daemon, bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?, false, "localhost")?;
    }
    let origin =
        daemon.hub.url().unwrap_or_default().replace("//0.0.0.0:", "//127.0.0.1:").replace("[::]", "[::1]");
    let elsewhere =
        OptionFuture::from(super::Replicas::get().map(|it| it.link_from_holder())).await.transpose()?;
    let (path, file) = (elsewhere.flatten().unwrap_or_else(|| daemon.ui.invite(admin)), daemon.hub.file());
    let public = file.http.public_url.as_ref().filter(|_| !daemon.hub.is_on_demand());
    Ok(Invitation {
        public: public.map(|url| url.origin().ascii_serialization() + &path),
        local: origin + &path,
    })
}
