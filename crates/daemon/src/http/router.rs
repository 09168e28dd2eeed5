//! Sends each request to its handler, after the checks that apply to it.

use std::sync::Arc;

use http::{Request, StatusCode};
use hyper::body::{Body, Bytes, Incoming};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use yard_gateway::Endpoint;

use super::access::Access;
use super::mcp::McpHandler;
use super::replicas::Replicas;
use super::reply::{self, Rejection, Response};
use super::sessions::Sessions;
use super::{metrics, oauth};
use crate::daemon::Daemon;

pub struct Router {
    daemon: Arc<Daemon>,
    access: Access,
    mcp: McpHandler,
    pages: TowerToHyperService<axum::Router>,
}

impl Router {
    pub fn new(daemon: &Arc<Daemon>, no_auth: bool, host: &str) -> anyhow::Result<Router> {
        let sessions = Sessions::new(daemon.hub.clone(), daemon.timeouts.http_session_idle);
        if let Some(replica) = yard_cluster::replica() {
            Replicas::start(daemon, &sessions, replica)?;
        }
        Ok(Router {
            daemon: daemon.clone(),
            access: Access::new(daemon.hub.clone(), no_auth, host),
            mcp: McpHandler { daemon: daemon.clone(), sessions },
            pages: TowerToHyperService::new(daemon.ui.router().merge(oauth::router(daemon.hub.team()))),
        })
    }

    /// `ports` are the client's and the hub's.
    pub async fn route(&self, request: Request<Incoming>, ports: [u16; 2]) -> Result<Response, Rejection> {
        let path = request.uri().path();
        // A health probe may send any Host header, and the answer reveals nothing.
        if path == "/healthz" {
            return Ok(reply::text(StatusCode::OK, "ok\n"));
        }
        if path == "/readyz" {
            let fault = self.daemon.draining.is_cancelled().then_some("draining\n");
            return Ok(match fault.or_else(|| Replicas::get()?.fault()) {
                Some(fault) => reply::text(StatusCode::SERVICE_UNAVAILABLE, fault),
                None => reply::text(StatusCode::OK, "ok\n"),
            });
        }
        let replicas = Replicas::get();
        if let Some(replicas) = replicas.filter(|_| path.starts_with("/replica/")) {
            return Box::pin(replicas.answer_peer(request, &self.mcp)).await;
        }
        self.access.check_host_and_origin(request.headers())?;
        if path == "/metrics" {
            return metrics::page(&self.daemon.hub, &*self.access.key(request.headers(), None).await?).await;
        }
        if path == "/sign-in" {
            self.access.check_peer_user(ports).await?;
        }
        let endpoint = match path.trim_end_matches('/').strip_prefix("/mcp") {
            Some("") => Endpoint::Merged,
            Some(server) if server.starts_with('/') => Endpoint::Single(server[1..].into()),
            _ if let Some(replicas) = replicas => {
                let here = async |request| Ok(self.page(request).await);
                return Box::pin(replicas.route(None, request, here)).await;
            }
            _ => return Ok(self.page(request).await),
        };
        let key = self.access.key(request.headers(), Some(&endpoint)).await?;
        if let Endpoint::Single(name) = &endpoint
            && !(key.policy.has_server(name) && self.daemon.hub.has_server(name))
        {
            return Err(Rejection::new(StatusCode::NOT_FOUND, "This key has no server of that name."));
        }
        let Some(replicas) = replicas else { return self.mcp.handle(key, endpoint, request).await };
        let here = async |request| self.mcp.handle(key.clone(), endpoint.clone(), request).await;
        Box::pin(replicas.route(Some((&key, &endpoint)), request, here)).await
    }

    async fn page<B>(&self, request: Request<B>) -> Response
    where
        B: Body<Data = Bytes, Error: Into<axum::BoxError>> + Send + 'static,
    {
        Box::pin(self.pages.call(request)).await.unwrap_or_else(|never| match never {})
    }
}
