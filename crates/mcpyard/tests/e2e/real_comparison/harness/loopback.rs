//! The registry and the web, as a server finds them inside the test's network namespace.

use std::fs;
use std::path::PathBuf;

use yard_testkit::http::Head;
pub use yard_testkit::site::Response;
use yard_testkit::site::serve;
use yard_testkit::third_party::MIRROR_ADDRESS;

pub const SITE: &str = "http://127.0.0.1:8080";

/// Answers a request's head and body.
pub type Handler = fn(&Head, &str) -> Response;

pub fn serve_site(handler: Handler) {
    serve(SITE.strip_prefix("http://").unwrap(), handler);
}

pub fn serve_mirror(mirror: PathBuf) {
    serve(MIRROR_ADDRESS, move |head, _| {
        let path = mirror.join(head.words[1].trim_start_matches('/').replace("%2f", "/"));
        let found = match path.is_dir() {
            // npm takes its JSON under any type, and uv needs this one.
            true => fs::read(path.join("index")).map(Response::html),
            false => fs::read(path).map(|file| Response::new(200, "application/octet-stream", file)),
        };
        found.unwrap_or_else(|_| Response::not_found())
    });
}
