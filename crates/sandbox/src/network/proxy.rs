//! An HTTP proxy that passes only requests for allowed hosts. It stands before a company's proxy, which would
//! otherwise lead anywhere.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::gate::{Gate, connect};

type Reply = Response<Either<Incoming, Full<Bytes>>>;

struct Filter {
    gate: Arc<Gate>,
    /// The company's proxy. Without one, the hub connects to each host itself.
    upstream: Option<Vec<SocketAddr>>,
    /// They end with the connection that asked for them.
    tasks: Mutex<JoinSet<()>>,
}

/// For a system that can confine a process to one local port, but cannot give it a network of its own.
#[cfg(any(test, not(target_os = "linux")))]
pub(crate) async fn serve_proxy(gate: Arc<Gate>, listener: tokio::net::TcpListener) {
    let mut connections = JoinSet::new();
    while let Some((stream, permit)) = gate.accept(&listener).await {
        while connections.try_join_next().is_some() {}
        let gate = gate.clone();
        connections.spawn(async move {
            let upstream = match gate.proxies.first() {
                Some(proxy) => Some(Vec::from_iter(tokio::net::lookup_host(proxy.to_string()).await.ok()?)),
                None => None,
            };
            filter_requests(gate, stream, upstream).await;
            drop(permit);
            Some(())
        });
    }
}

pub(super) async fn filter_requests(gate: Arc<Gate>, inside: TcpStream, upstream: Option<Vec<SocketAddr>>) {
    let filter = &Filter { gate, upstream, tasks: Mutex::default() };
    let service = hyper::service::service_fn(move |request| async move {
        let reply = filter.pass(request).await;
        Ok::<_, std::convert::Infallible>(
            reply.unwrap_or_else(|it| text(StatusCode::BAD_GATEWAY, &it.to_string())),
        )
    });
    let connection =
        hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(inside), service);
    _ = connection.with_upgrades().await;
    let tunnels = std::mem::take(&mut *filter.tasks.lock());
    tunnels.join_all().await;
}

impl Filter {
    async fn pass(&self, mut request: Request<Incoming>) -> Result<Reply, Box<dyn Error + Send + Sync>> {
        let (uri, is_tunnel) = (request.uri().clone(), request.method() == Method::CONNECT);
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        if !self.gate.admits(&host, port) {
            return Ok(text(StatusCode::FORBIDDEN, "This server's sandbox does not allow that host."));
        }
        let addresses = match &self.upstream {
            Some(proxy) => proxy.clone(),
            None => {
                let found = self.gate.resolve(&host).await.transpose()?;
                found.into_iter().flatten().map(|address| (address, port).into()).collect()
            }
        };
        let (outside, inside) = (connect(&addresses).await?, hyper::upgrade::on(&mut request));
        if self.upstream.is_none() {
            if is_tunnel {
                self.spawn(tunnel(inside, outside));
                return Ok(text(StatusCode::OK, ""));
            }
            *request.uri_mut() = uri.path_and_query().map_or("/", |it| it.as_str()).parse()?;
        }
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(outside)).await?;
        self.spawn(async { _ = connection.with_upgrades().await });
        let mut reply = sender.send_request(request).await?;
        if (is_tunnel && reply.status().is_success()) || reply.status() == StatusCode::SWITCHING_PROTOCOLS {
            self.spawn(tunnel(inside, TokioIo::new(hyper::upgrade::on(&mut reply).await?)));
        }
        Ok(reply.map(Either::Left))
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = self.tasks.lock();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(task);
    }
}

async fn tunnel(inside: OnUpgrade, mut outside: impl AsyncRead + AsyncWrite + Unpin) {
    if let Ok(inside) = inside.await {
        _ = copy_bidirectional(&mut TokioIo::new(inside), &mut outside).await;
    }
}

fn text(status: StatusCode, text: &str) -> Reply {
    let mut reply = Response::new(Either::Right(Full::from(text.to_owned())));
    *reply.status_mut() = status;
    reply
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;
    use yard_config::Network;

    use super::*;

    async fn first_line(stream: TcpStream) -> String {
        BufReader::new(stream).lines().next_line().await.unwrap().unwrap()
    }

    #[tokio::test]
    async fn with_no_proxy_behind_it_the_filter_reaches_allowed_hosts_itself() {
        let [site, proxy] = [TcpListener::bind("127.0.0.1:0").await, TcpListener::bind("127.0.0.1:0").await]
            .map(Result::unwrap);
        let [allowed, address] = [&site, &proxy].map(|it| it.local_addr().unwrap());
        let network = Network::Hosts(vec![allowed.to_string().parse().unwrap()]);
        tokio::spawn(serve_proxy(Gate::new(&network, &Default::default(), Arc::new(drop)), proxy));
        let ask = async |line: String| {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(format!("{line} HTTP/1.1\r\nhost: a\r\n\r\n").as_bytes()).await.unwrap();
            stream
        };
        let _open = ask(format!("GET http://{allowed}/page?a")).await;
        assert_eq!(first_line(site.accept().await.unwrap().0).await, "GET /page?a HTTP/1.1");
        assert_eq!(first_line(ask(format!("CONNECT {allowed}")).await).await, "HTTP/1.1 200 OK");
        assert_eq!(first_line(ask(format!("CONNECT {address}")).await).await, "HTTP/1.1 403 Forbidden");
    }
}
