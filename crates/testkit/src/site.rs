//! A web site or API on loopback, which stands in for a real one.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use serde_json::Value;

use crate::http::Head;

pub struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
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

/// Serves until the test ends. `handler` gets each request's head and body.
pub fn serve(address: &str, handler: impl Fn(&Head, &str) -> Response + Send + Sync + 'static) {
    let (listener, handler) = (TcpListener::bind(address).unwrap(), Arc::new(handler));
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let handler = handler.clone();
            std::thread::spawn(move || answer(&mut socket, &*handler));
        }
    });
}

/// Answers a connection's one request.
pub fn answer(
    stream: &mut (impl Read + Write + Send),
    handler: impl Fn(&Head, &str) -> Response,
) -> io::Result<()> {
    let mut source = BufReader::new(&mut *stream);
    let head = Head::read(&mut source)?;
    let Response { status, headers, body } = handler(&head, &io::read_to_string(head.body(source, 0))?);
    let length = body.len();
    let top = format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n");
    stream.write_all(top.as_bytes())?;
    stream.write_all(if head.words[0] == "HEAD" { &[] } else { &body })?;
    stream.flush()
}
