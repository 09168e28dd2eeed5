//! The registry and the web, as a server finds them inside the test's network namespace.

use std::fs;
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;

use yard_testkit::Value;
use yard_testkit::http::Head;
use yard_testkit::third_party::MIRROR_ADDRESS;

pub const SITE: &str = "http://127.0.0.1:8080";

/// Answers a request's head and body.
pub type Handler = fn(&Head, &str) -> Response;

pub struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl Response {
    fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: String::new(), body: body.into() }.header("content-type", content_type)
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200, "text/html", body)
    }

    pub fn json(body: Value) -> Self {
        Self::new(200, "application/json", body.to_string())
    }

    pub fn not_found() -> Self {
        Self::new(404, "application/json", r#"{"message": "No such thing"}"#)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }
}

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

fn serve(address: &str, handler: impl Fn(&Head, &str) -> Response + Send + Sync + 'static) {
    let listener = TcpListener::bind(address).unwrap();
    let answer = Arc::new(move |mut socket: TcpStream| -> io::Result<()> {
        let mut source = BufReader::new(socket.try_clone()?);
        let head = Head::read(&mut source)?;
        let Response { status, headers, body } = handler(&head, &io::read_to_string(head.body(source, 0))?);
        let length = body.len();
        let top =
            format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n");
        socket.write_all(top.as_bytes())?;
        socket.write_all(if head.words[0] == "HEAD" { &[] } else { &body })
    });
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || answer(socket));
        }
    });
}
