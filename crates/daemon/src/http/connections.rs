//! Accepts connections, up to a limit, and drops those that stall.

use std::convert::Infallible;
use std::io::Write;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_io_timeout::TimeoutWriter;

use super::reply::Response;
use super::router::Router;
use crate::daemon::{ACCEPT_RETRY_DELAY, Daemon};

/// A connection that sends no request for this long is closed.
const IDLE_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_CONNECTIONS: u64 = 20_000;
const AT_LIMIT: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\r\n\
    The hub is at its limit on HTTP connections. Close some, and try again.\n";

pub async fn accept(daemon: Arc<Daemon>, router: Arc<Router>, listener: TcpListener) {
    // Half of the file descriptors are left for servers, `connect` sessions and the CLI.
    let open_files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS.min(open_files / 2) as usize));
    while let Some(accepted) = daemon.stopping.run_until_cancelled(listener.accept()).await {
        match (accepted, permits.clone().try_acquire_owned()) {
            (Ok((stream, _)), Ok(permit)) => {
                daemon.connections.spawn(serve_connection(daemon.clone(), router.clone(), stream, permit));
            }
            (Ok((stream, _)), Err(_)) => _ = stream.into_std().and_then(|mut stream| stream.write(AT_LIMIT)),
            (Err(_), _) => tokio::time::sleep(ACCEPT_RETRY_DELAY).await,
        }
    }
}

async fn serve_connection(
    daemon: Arc<Daemon>,
    router: Arc<Router>,
    stream: TcpStream,
    _permit: OwnedSemaphorePermit,
) {
    let _client = daemon.track_client();
    _ = stream.set_nodelay(true);
    let ports = [stream.peer_addr(), stream.local_addr()].map(|end| end.map_or(0, |end| end.port()));
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(daemon.timeouts.http_stall));
    let service = service_fn(|request| async {
        let mut response = router.route(request, ports).await.unwrap_or_else(Response::from);
        // A balancer that works on TCP can move a client only when it connects again.
        if daemon.draining.is_cancelled() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok::<_, Infallible>(response)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(Box::pin(stream)), service));
    if daemon.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
