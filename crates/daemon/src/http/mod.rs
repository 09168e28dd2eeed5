//! The HTTP front: MCP, health, metrics and the web UI on one port.

mod access;
mod batch;
mod body;
mod connections;
mod invitation;
mod mcp;
mod metrics;
mod reply;
mod sessions;
mod stream;

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use http::StatusCode;
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use yard_hub::Endpoint;

use crate::daemon::Daemon;
use access::Access;
pub use invitation::invite;
use reply::{Refusal, Response};
use sessions::Sessions;

const BACKLOG: u32 = 4096;

type Request = http::Request<Incoming>;

struct Site {
    daemon: Arc<Daemon>,
    access: Access,
    sessions: Arc<Sessions>,
    pages: TowerToHyperService<axum::Router>,
}

pub fn address(host: &str, port: u16, no_auth: bool) -> Result<SocketAddr> {
    let host = host.trim_matches(['[', ']']);
    let found = (host, port).to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    let address = found.with_context(|| {
        format!("--host {host} is not an address of this machine. Give one such as 127.0.0.1")
    })?;
    ensure!(
        !no_auth || address.ip().is_loopback(),
        "--no-auth works on loopback only, and {host} is open to others. Leave it out, and run `mcpyard key create NAME`"
    );
    Ok(address)
}

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("port {} is in use. Choose another with --port or MCPYARD_PORT", address.port())
        }
        _ => anyhow!("cannot listen on {address}: {error}. Check --host and --port"),
    })
}

/// `host` is the name under which the listener was asked for.
pub fn start(daemon: &Arc<Daemon>, listener: TcpListener, no_auth: bool, host: &str) -> Result<()> {
    daemon.hub.set_url(format!("http://{}", listener.local_addr()?));
    let site = Arc::new(Site {
        daemon: daemon.clone(),
        access: Access::new(daemon.hub.clone(), no_auth, host),
        sessions: Sessions::new(daemon.hub.clone(), daemon.timeouts.http_session_idle),
        pages: TowerToHyperService::new(daemon.ui.router()),
    });
    tokio::spawn(site.accept(listener));
    Ok(())
}

impl Site {
    /// `ports` are the client's and the hub's.
    async fn route(&self, request: Request, ports: [u16; 2]) -> Result<Response, Refusal> {
        let path = request.uri().path();
        // A probe names the machine as its platform does, and learns nothing.
        if path == "/healthz" {
            return Ok(reply::text(StatusCode::OK, "ok\n"));
        }
        self.access.check_site(request.headers())?;
        if path == "/metrics" {
            return self.metrics(request.headers()).await;
        }
        if path == "/sign-in" {
            invitation::check_guest(&self.daemon.hub, ports).await?;
        }
        let endpoint = match path.trim_end_matches('/').strip_prefix("/mcp") {
            Some("") => Endpoint::Merged,
            Some(server) if server.starts_with('/') => Endpoint::Single(server[1..].into()),
            _ => return Ok(Box::pin(self.pages.call(request)).await.unwrap_or_else(|never| match never {})),
        };
        let key = self.access.key(request.headers())?;
        if let Endpoint::Single(name) = &endpoint
            && !(key.scope.has_server(name) && self.daemon.hub.has_server(name))
        {
            return Err(Refusal::new(StatusCode::NOT_FOUND, "This key has no server of that name."));
        }
        self.mcp(key, endpoint, request).await
    }
}
