//! Carries the connections that a process makes to one allowed address.

use std::sync::Arc;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::gate::{Gate, connect};
use super::proxy::filter_requests;

/// `listener` is inside the process's network namespace, on the address that the process asked for. After `close`, only
/// its open connections go on.
pub(crate) async fn serve_listener(gate: Arc<Gate>, listener: TcpListener, close: CancellationToken) {
    let mut connections = JoinSet::new();
    while let Some(Some((stream, permit))) = close.run_until_cancelled(gate.accept(&listener)).await {
        while connections.try_join_next().is_some() {}
        let gate = gate.clone();
        connections.spawn(async move { (relay(gate, stream).await, drop(permit)) });
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn relay(gate: Arc<Gate>, mut inside: TcpStream) {
    let Some(route) = inside.local_addr().ok().and_then(|target| gate.route(target)) else { return };
    if route.is_proxy {
        return filter_requests(gate, inside, Some(route.addresses)).await;
    }
    let carry = async { copy_bidirectional(&mut inside, &mut connect(&route.addresses).await?).await };
    if carry.await.is_err() {
        // A reset tells the process of the failure, where a close would look like a complete answer.
        _ = inside.set_zero_linger();
    }
}
