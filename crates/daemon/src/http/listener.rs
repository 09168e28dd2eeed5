//! Opens the TCP port, and starts serving on it.

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::net::{TcpListener, TcpSocket};

use super::connections;
use super::router::Router;
use crate::daemon::Daemon;

const BACKLOG: u32 = 4096;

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

/// `host` is the value of `--host`, which requests may then use as their Host header.
pub fn start(daemon: &Arc<Daemon>, listener: TcpListener, no_auth: bool, host: &str) -> Result<()> {
    daemon.hub.set_url(format!("http://{}", listener.local_addr()?));
    let router = Arc::new(Router::new(daemon, no_auth, host)?);
    tokio::spawn(connections::accept(daemon.clone(), router, listener));
    Ok(())
}
