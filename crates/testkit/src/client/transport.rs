//! Carries a client's messages over stdio or Streamable HTTP, and fills its inbox.

use std::io::{BufRead, BufReader};
use std::net::{Shutdown, TcpStream};
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::inbox::Inbox;
use crate::http::{Request, Response};
use crate::{Running, VERSION_KEY};

pub enum Transport {
    Stdio(Mutex<Running>),
    Http(Http),
}

impl Transport {
    pub fn stdio(command: &mut Command, inbox: Arc<Inbox>) -> Self {
        let (process, stdout) = Running::with_stdout(command);
        let lines = BufReader::new(stdout).lines().map_while(Result::ok);
        std::thread::spawn(move || lines.for_each(|line| inbox.push(line)));
        Self::Stdio(Mutex::new(process))
    }
}

#[derive(Default)]
pub struct Http {
    pub url: String,
    pub headers: Arc<Mutex<Vec<(String, String)>>>,
    sockets: Arc<Mutex<Vec<Arc<TcpStream>>>>,
}

impl Http {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        let mut http = Self::default();
        http.url = url.into();
        http.headers.lock().extend(token.map(|token| ("authorization".into(), format!("Bearer {token}"))));
        http
    }

    pub fn with_headers(&self, request: Request) -> Request {
        self.headers.lock().iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    pub fn post(&self, raw: &str) -> Request {
        let message: Value = serde_json::from_str(raw).unwrap_or_default();
        let params = &message["params"];
        let mut request = self.with_headers(Request::post(&self.url, raw));
        if let Some(version) = params["_meta"][VERSION_KEY].as_str() {
            request = request.header("mcp-protocol-version", version);
            request = request.header("mcp-method", message["method"].as_str().unwrap_or_default());
            if let Some(name) = ["name", "uri", "taskId"].iter().find_map(|key| params[key].as_str()) {
                request = request.header("mcp-name", name);
            }
        }
        request
    }

    pub fn send(&self, raw: &str, inbox: &Arc<Inbox>) {
        let message: Value = serde_json::from_str(raw).unwrap_or_default();
        let socket = self.post(raw).start().expect("the server accepts a connection");
        if message["method"].is_string() && !message["id"].is_null() {
            self.drain(socket, None, message["id"].clone(), inbox);
        } else {
            // Waiting for the 202 keeps notifications in order.
            Response::read(socket).unwrap().messages().for_each(|raw| inbox.push(raw));
        }
    }

    /// Opens the legacy era's stream of notifications.
    #[track_caller]
    pub fn listen(&self, inbox: &Arc<Inbox>) {
        let request = self.with_headers(Request::get(&self.url).header("accept", "text/event-stream"));
        let socket = request.start().unwrap();
        let response = Response::read(socket.try_clone().unwrap()).unwrap();
        assert_eq!(response.status, 200, "{:?}", response.head);
        self.drain(socket, Some(response), Value::Null, inbox);
    }

    /// Reads a response into the inbox on a thread. If it ends without the reply to `id`, an error with its
    /// `httpStatus` is added instead.
    fn drain(&self, socket: TcpStream, response: Option<Response>, id: Value, inbox: &Arc<Inbox>) {
        let held = Arc::new(socket.try_clone().unwrap());
        self.sockets.lock().push(Arc::clone(&held));
        let (inbox, headers, sockets) = (inbox.clone(), self.headers.clone(), self.sockets.clone());
        std::thread::spawn(move || {
            let (mut status, mut answered, mut last) = (0, false, String::new());
            if let Ok(response) = response.map_or_else(|| Response::read(socket), Ok) {
                status = response.status;
                if let Some(session) = response.header("mcp-session-id") {
                    let mut headers = headers.lock();
                    headers.retain(|(name, _)| name != "mcp-session-id");
                    headers.push(("mcp-session-id".into(), session.into()));
                }
                for raw in response.messages() {
                    let message: Value = serde_json::from_str(&raw).unwrap_or_default();
                    answered |= !id.is_null() && message["id"] == id && message["method"].is_null();
                    last = format!("{raw:.400}");
                    inbox.push(raw);
                }
            }
            if !answered {
                inbox.push(json!({"id": id, "error": {"httpStatus": status, "message": last}}).to_string());
            }
            sockets.lock().retain(|socket| !Arc::ptr_eq(socket, &held));
        });
    }

    pub fn hang_up(&self) {
        for socket in self.sockets.lock().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        self.hang_up();
    }
}
