//! HTTP/1.1 on a bare socket, one request a connection, so that a test can send any header and hang up anywhere.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::WAIT_TIMEOUT;

/// The first line and the headers, whose names are in lower case.
#[derive(Debug, Default)]
pub struct Head {
    pub words: Vec<String>,
    /// Of a header that repeats, the last.
    pub headers: BTreeMap<String, String>,
    pub cookies: Vec<String>,
}

impl Head {
    pub fn read(source: &mut impl BufRead) -> io::Result<Self> {
        let mut lines = source.lines();
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let mut head = Self { words: first.splitn(3, ' ').map(Into::into).collect(), ..Self::default() };
        for line in lines {
            let line = line?;
            let Some((name, value)) = line.split_once(':') else { break };
            head.cookies.extend(name.eq_ignore_ascii_case("set-cookie").then(|| value.trim().into()));
            head.headers.insert(name.to_lowercase(), value.trim().into());
        }
        Ok(head)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The body that follows this head. `unframed` limits its length if the head gives neither a length nor
    /// chunking.
    pub fn body<'a>(&self, source: impl BufRead + Send + 'a, unframed: u64) -> Box<dyn BufRead + Send + 'a> {
        match self.get("transfer-encoding") {
            Some(_) => Box::new(BufReader::new(Chunked(source.take(0)))),
            None => {
                Box::new(source.take(self.get("content-length").map_or(unframed, |n| n.parse().unwrap())))
            }
        }
    }
}

struct Chunked<R>(io::Take<R>);

impl<R: BufRead> Read for Chunked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            let size = self.0.get_mut().lines().find(|line| !line.as_ref().is_ok_and(String::is_empty));
            let size = size.transpose()?.map_or(Ok(0), |size| u64::from_str_radix(&size, 16));
            self.0.set_limit(size.map_err(io::Error::other)?);
        }
        self.0.read(buffer)
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    method: String,
    address: String,
    path: String,
    headers: BTreeMap<String, String>,
    body: Vec<u8>,
}

impl Request {
    pub fn new(method: &str, url: &str) -> Self {
        let rest = url.strip_prefix("http://").expect("an http:// address");
        let (address, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (headers, body) = Default::default();
        Self { method: method.into(), address: address.into(), path: format!("/{path}"), headers, body }
            .header("host", address)
            .header("connection", "close")
    }

    pub fn get(url: &str) -> Self {
        Self::new("GET", url)
    }

    /// A POST with the content headers that MCP asks for.
    pub fn post(url: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::new("POST", url)
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .body(body)
    }

    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        let length = self.body.len().to_string();
        self.header("content-length", &length)
    }

    /// Sets a header, replacing any earlier value.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_lowercase(), value.into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.remove(&name.to_lowercase());
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    /// Sends the request and reads nothing.
    pub fn start(&self) -> io::Result<TcpStream> {
        let mut socket = TcpStream::connect(&self.address)?;
        socket.set_nodelay(true)?;
        let headers: String =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        socket.write_all(format!("{} {} HTTP/1.1\r\n{headers}\r\n", self.method, self.path).as_bytes())?;
        // A server may refuse, and close, before it has read the body.
        let _ = socket.write_all(&self.body);
        Ok(socket)
    }

    /// Sends the request and waits for the head of the response.
    #[track_caller]
    pub fn send(&self) -> Response {
        let socket = self.start().expect("the server accepts a connection");
        socket.set_read_timeout(Some(WAIT_TIMEOUT)).unwrap();
        Response::read(socket).expect("the server answers")
    }
}

pub struct Response {
    pub status: u16,
    pub head: Head,
    pub body: Box<dyn BufRead + Send>,
}

impl Response {
    pub fn read(socket: TcpStream) -> io::Result<Self> {
        let mut source = BufReader::new(socket);
        let head = Head::read(&mut source)?;
        let status = head.words[1].parse().map_err(io::Error::other)?;
        Ok(Self { status, body: head.body(source, u64::MAX), head })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.get(name)
    }

    #[track_caller]
    pub fn text(self) -> String {
        io::read_to_string(self.body).expect("a whole body")
    }

    /// The first JSON-RPC message of the body.
    #[track_caller]
    pub fn json(self) -> Value {
        let message = self.messages().next().expect("a body");
        serde_json::from_str(&message).unwrap_or_else(|error| panic!("{error}: {message}"))
    }

    /// The data of each event as it arrives, or the whole body if this is no event stream.
    pub fn messages(self) -> Box<dyn Iterator<Item = String> + Send> {
        if !self.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream")) {
            return Box::new(io::read_to_string(self.body).into_iter().filter(|body| !body.is_empty()));
        }
        let mut data = Vec::new();
        Box::new(self.body.lines().map_while(Result::ok).filter_map(move |line| {
            if let Some(part) = line.strip_prefix("data:") {
                data.push(part.strip_prefix(' ').unwrap_or(part).to_owned());
            }
            line.is_empty().then(|| std::mem::take(&mut data).join("\n")).filter(|event| !event.is_empty())
        }))
    }
}
