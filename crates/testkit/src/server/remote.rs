//! Streamable HTTP at `/mcp`, or legacy SSE at `/sse`.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{HTTP_HOOKS, Peer, Server, Sink, protocol};
use crate::VERSION_KEY;
use crate::http::Head;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unanswered,
    Streaming,
    Finished,
}

/// One HTTP request and its response.
pub struct Connection {
    pub head: Head,
    pub body: String,
    pub socket: TcpStream,
    stage: Mutex<Stage>,
    always_stream: bool,
    new_session: Mutex<Option<String>>,
}

impl Connection {
    /// Sends a whole response. Each of the `headers` ends with CRLF.
    pub fn respond(&self, status: u16, headers: &str, body: &str) {
        let mut stage = self.stage.lock();
        self.write_head(status, &format!("{headers}content-length: {}\r\n", body.len()));
        self.write(body);
        self.end(&mut stage);
    }

    fn write_head(&self, status: u16, headers: &str) {
        let session = self.new_session.lock().as_ref().map(|id| format!("mcp-session-id: {id}\r\n"));
        self.write(&format!(
            "HTTP/1.1 {status} Mock\r\nconnection: close\r\n{}{headers}\r\n",
            session.unwrap_or_default()
        ));
    }

    pub fn write(&self, text: &str) {
        let _ = (&self.socket).write_all(text.as_bytes());
    }

    fn stream(&self, text: &str) {
        let mut stage = self.stage.lock();
        if *stage == Stage::Unanswered {
            self.write_head(200, "content-type: text/event-stream\r\n");
            *stage = Stage::Streaming;
        }
        self.write(text);
    }

    fn end(&self, stage: &mut Stage) {
        *stage = Stage::Finished;
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}

impl Sink for Connection {
    fn send(&self, line: &str) {
        self.stream(&format!("event: message\ndata: {line}\n\n"));
    }

    fn finish(&self, status: u16, line: &str) {
        if *self.stage.lock() == Stage::Unanswered && !(self.always_stream && status == 200) {
            return self.respond(status, "content-type: application/json\r\n", line);
        }
        self.send(line);
        self.end(&mut self.stage.lock());
    }
}

/// A legacy SSE stream. Unlike a Streamable HTTP response, it stays open after a reply.
struct EventStream(Arc<Connection>);

impl Sink for EventStream {
    fn send(&self, line: &str) {
        self.0.send(line);
    }
}

pub fn serve(server: &'static Server, port: u16) {
    let listener = TcpListener::bind(("127.0.0.1", port)).expect("the port is free");
    let path = if server.flag("sse") { "sse" } else { "mcp" };
    let _ = writeln!(io::stderr(), "listening on http://{}/{path}", listener.local_addr().unwrap());
    for socket in listener.incoming().flatten() {
        std::thread::spawn(move || accept(server, socket));
    }
}

fn accept(server: &'static Server, socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut source = BufReader::new(socket.try_clone()?);
    let head = Head::read(&mut source)?;
    let body = io::read_to_string(head.body(source, 0))?;
    server.record("http", json!({"verb": head.words[0], "path": head.words[1], "headers": head.headers}));
    let (stage, always_stream) = (Mutex::new(Stage::Unanswered), server.flag("alwaysStream"));
    let connection =
        Arc::new(Connection { head, body, socket, stage, always_stream, new_session: None.into() });
    if HTTP_HOOKS.iter().any(|hook| hook(server, &connection)) {
        return Ok(());
    }
    if server.flag("sse") {
        legacy_sse(server, &connection);
    } else {
        streamable(server, &connection);
    }
    let _ = io::copy(&mut &connection.socket, &mut io::sink());
    if *connection.stage.lock() != Stage::Finished {
        server.record("hangup", json!({"raw": connection.body}));
    }
    Ok(())
}

pub fn require_headers(server: &Server, connection: &Connection) -> bool {
    let Value::Object(required) = server.option("requireHeaders") else { return false };
    let refused =
        required.iter().any(|(name, value)| connection.head.get(&name.to_lowercase()) != value.as_str());
    if refused {
        connection.respond(401, "www-authenticate: Bearer\r\n", "");
    }
    refused
}

fn session_id() -> String {
    static OPENED: AtomicU64 = AtomicU64::new(0);
    format!("session-{}-{}", std::process::id(), OPENED.fetch_add(1, Ordering::Relaxed))
}

fn legacy_sse(server: &'static Server, connection: &Arc<Connection>) {
    let (verb, path) = (connection.head.words[0].as_str(), &connection.head.words[1]);
    let peer = path.strip_prefix("/messages?session=").and_then(|id| server.peers.lock().get(id).cloned());
    match (verb, peer) {
        ("GET", _) if path == "/sse" => {
            let id = session_id();
            Peer::join(server, &id, Some(Arc::new(EventStream(connection.clone()))));
            connection.stream(&format!("event: endpoint\ndata: /messages?session={id}\n\n"));
        }
        ("POST", Some(peer)) => {
            let stream = peer.stream.lock().clone().unwrap();
            protocol::receive(server, &peer, &stream, connection.body.clone());
            connection.respond(202, "", "");
        }
        _ => connection.respond(if path == "/sse" { 405 } else { 404 }, "", ""),
    }
}

fn streamable(server: &'static Server, connection: &Arc<Connection>) {
    let Connection { head, body, .. } = &**connection;
    let message: Value = serde_json::from_str(body).unwrap_or_default();
    let refuse = |status, id: &Value, code: i64, text: &str| {
        let error = json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}});
        connection.finish(status, &error.to_string());
    };
    let version = message["params"]["_meta"][VERSION_KEY].as_str();
    let peer = if head.words[1].split('?').next() != Some("/mcp") {
        return connection.respond(404, "", "");
    } else if version.is_some() && server.option("era") != "legacy" {
        if head.get("mcp-method") != message["method"].as_str() || head.get("mcp-protocol-version") != version
        {
            return refuse(400, &message["id"], -32020, "Header mismatch");
        }
        Peer::join(server, "stateless", None)
    } else if message["method"] == "initialize" {
        Peer::join(server, connection.new_session.lock().insert(session_id()), None)
    } else if let Some(id) = head.get("mcp-session-id") {
        let Some(peer) = server.peers.lock().get(id).cloned() else {
            return refuse(404, &Value::Null, -32001, "Session not found");
        };
        peer
    } else {
        return refuse(400, &Value::Null, -32000, "Bad Request: no session");
    };
    let sink: Arc<dyn Sink> = connection.clone();
    match head.words[0].as_str() {
        "GET" => {
            *peer.stream.lock() = Some(sink);
            connection.stream(": open\n\n");
        }
        "DELETE" => {
            server.peers.lock().retain(|_, other| !Arc::ptr_eq(other, &peer));
            connection.respond(200, "", "");
        }
        _ => {
            protocol::receive(server, &peer, &sink, body.clone());
            if message["id"].is_null() || message["method"].is_null() {
                connection.respond(202, "", "");
            }
        }
    }
}
