//! An npm registry and a PyPI index on loopback, to which a test publishes generated packages.
//!
//! ```text
//! let registry = TestRegistry::start();
//! registry.publish(Release::npm("notes", "1.0.0").program("notes", "console.log('hi')"));
//! command.envs(registry.env()); // real npm, uv and pip now use it
//! ```

mod archive;
mod index;
mod release;
mod tools;

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use index::Index;
pub use release::Release;
pub use tools::{path_with_uv, path_without_uv, uv};

/// Serves on a thread of its own until it is dropped, so it suits plain and async tests alike.
pub struct TestRegistry {
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

struct Shared {
    url: String,
    index: Mutex<Index>,
    requests: Mutex<Vec<String>>,
    token: Mutex<Option<String>>,
    mode: watch::Sender<Mode>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Up,
    /// Answers 503 to everything.
    Down,
    /// Lists packages, and leaves downloads waiting until the mode changes.
    HoldDownloads,
}

impl TestRegistry {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let shared = Arc::new(Shared {
            url: format!("http://{}", listener.local_addr().unwrap()),
            index: Mutex::default(),
            requests: Mutex::default(),
            token: Mutex::default(),
            mode: watch::Sender::new(Mode::Up),
        });
        let (stop, stopped) = oneshot::channel();
        let router = axum::Router::new().fallback(answer).with_state(shared.clone());
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::spawn(
                    axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).into_future(),
                );
                let _ = stopped.await;
            });
        });
        Self { shared, _stop: stop }
    }

    /// Publishes a release, in place of any with the same name and version.
    pub fn publish(&self, release: Release) {
        self.shared.index.lock().publish(release);
    }

    pub fn set_mode(&self, mode: Mode) {
        self.shared.mode.send_replace(mode);
    }

    /// From now on, answers 401 to a request without this bearer token.
    pub fn require_token(&self, token: &str) {
        *self.shared.token.lock() = Some(format!("Bearer {token}"));
    }

    /// The paths requested since the last call: `/npm/NAME`, `/simple/NAME/`, `/metadata/FILE` and `/files/FILE`.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.requests.lock())
    }

    pub fn npm_url(&self) -> String {
        format!("{}/npm/", self.shared.url)
    }

    pub fn pypi_url(&self) -> String {
        format!("{}/simple/", self.shared.url)
    }

    /// The variables that point npm, uv and pip here, with no retries, and a PATH that has uv.
    pub fn env(&self) -> BTreeMap<String, String> {
        let variables = [
            ("PATH", path_with_uv()),
            // If an installer tries a public registry, its request lands here and fails.
            ("https_proxy", self.shared.url.clone()),
            ("no_proxy", "127.0.0.1".into()),
            ("npm_config_registry", self.npm_url()),
            ("npm_config_fetch_retries", "0".into()),
            ("UV_DEFAULT_INDEX", self.pypi_url()),
            ("UV_HTTP_RETRIES", "0".into()),
            ("PIP_INDEX_URL", self.pypi_url()),
            ("PIP_RETRIES", "0".into()),
        ];
        variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Response {
    let path = uri.path().replace("%2f", "/").replace("%2F", "/");
    // PyPI serves a wheel's metadata beside it. It gets its own path, so that it does not count as a download.
    let path =
        path.strip_suffix(".metadata").map(|file| file.replace("/files/", "/metadata/")).unwrap_or(path);
    shared.requests.lock().push(path.clone());
    if shared
        .token
        .lock()
        .as_ref()
        .is_some_and(|token| headers.get("authorization").is_none_or(|it| it != token))
    {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    let mut mode = shared.mode.subscribe();
    let is_download = path.starts_with("/files/");
    if *mode.wait_for(|mode| !is_download || *mode != Mode::HoldDownloads).await.unwrap() == Mode::Down {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    match shared.index.lock().get(&shared.url, &path) {
        // Cached as long as on the public registries, so that a stale answer would show.
        Some((kind, body)) => {
            ([("content-type", kind), ("cache-control", "max-age=300")], body).into_response()
        }
        None => StatusCode::NOT_FOUND.into_response(),
    }
}
