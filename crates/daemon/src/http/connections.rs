//! Takes connections, up to a limit, and drops those that stall.

use std::convert::Infallible;
use std::io::Write;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_io_timeout::TimeoutWriter;

use super::Site;
use super::reply::Response;

/// A connection that sends no request for this long is closed.
const SILENCE: Duration = Duration::from_mins(2);
const MOST: u64 = 20_000;
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\r\n\
    The hub is at its limit on HTTP connections. Close some, and try again.\n";

impl Site {
    pub(super) async fn accept(self: Arc<Self>, listener: TcpListener) {
        // The other half of the descriptors is for servers, `connect` sessions and the CLI.
        let limit = getrlimit(Resource::Nofile).current.map_or(MOST, |open_files| MOST.min(open_files / 2));
        let places = Arc::new(Semaphore::new(limit as usize));
        while let Some(accepted) = self.daemon.stopping.run_until_cancelled(listener.accept()).await {
            match (accepted, places.clone().try_acquire_owned()) {
                (Ok((stream, _)), Ok(place)) => {
                    _ = self.daemon.connections.spawn(self.clone().attend(stream, place))
                }
                (Ok((stream, _)), Err(_)) => _ = stream.into_std().and_then(|mut stream| stream.write(FULL)),
                // Most likely no descriptor is left, and trying again at once would spin.
                (Err(_), _) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn attend(self: Arc<Self>, stream: TcpStream, _place: OwnedSemaphorePermit) {
        let _client = self.daemon.track_client();
        _ = stream.set_nodelay(true);
        let ports = [stream.peer_addr(), stream.local_addr()].map(|end| end.map_or(0, |end| end.port()));
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.daemon.timeouts.http_stall));
        let service = service_fn(|request| async {
            Ok::<_, Infallible>(self.route(request, ports).await.unwrap_or_else(Response::from))
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(SILENCE);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(Box::pin(stream)), service));
        if self.daemon.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    }
}
