//! One client of the soak. All use the same few ids, so only a call's content shows whose a reply is.

use std::io::{BufRead, BufReader, ErrorKind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use fastrand::Rng;
use yard_testkit::http::{Request, Response};
use yard_testkit::{MODERN, Running, Value, WAIT_TIMEOUT, json, text_of};

use super::{KEYS, Soak};
use crate::surviving::initialize;

pub struct Caller<'a> {
    soak: &'a Soak,
    number: usize,
    rng: Rng,
    /// What it writes into servers: one name for each session, or for each key.
    name: String,
    proxy: Option<(Running, Receiver<String>)>,
    http_session: Option<String>,
}

impl<'a> Caller<'a> {
    pub fn new(soak: &'a Soak, number: usize, rng: Rng) -> Self {
        Caller {
            soak,
            number,
            rng,
            name: format!("key {}", number / 4 % KEYS),
            proxy: None,
            http_session: None,
        }
    }

    fn is_modern(&self) -> bool {
        self.number % 4 >= 2
    }

    pub fn keep_calling(mut self) {
        while !self.soak.is_resting.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(self.rng.u64(..3000)));
            if self.number.is_multiple_of(2) { self.call_on_stdio() } else { self.call_over_http() }
        }
    }

    fn next_call(&mut self, id: usize) -> Value {
        let (name, arguments) = match self.rng.u8(..100) {
            0 => ("auto-remember".into(), json!({"value": self.name})),
            1 => ("own-echo".into(), json!({"mark": self.rng.u64(..)})),
            2..12 => ("auto-recall".into(), json!({})),
            12..17 => ("all-sleep".into(), json!({"ms": self.rng.u64(..2000)})),
            _ => {
                let padding = "x".repeat(if self.rng.u8(..100) == 0 { 200_000 } else { 0 });
                let server = self.rng.choice(["auto", "all", "far"]).unwrap();
                (format!("{server}-echo"), json!({"mark": self.rng.u64(..), "padding": padding}))
            }
        };
        let mut params = json!({"name": name, "arguments": arguments});
        if self.is_modern() {
            params["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}});
        }
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    }

    fn check(&self, call: &Value, reply: &Value) {
        assert_eq!(call["id"], reply["id"], "{reply}");
        let (params, result) = (&call["params"], &reply["result"]);
        if result.is_null() || result["isError"] == true {
            return self.soak.count("calls failed");
        }
        match params["name"].as_str().unwrap().split_once('-').unwrap().1 {
            "echo" => assert_eq!(result["structuredContent"], params["arguments"]),
            "sleep" => assert_eq!(text_of(result), "slept"),
            _ => {
                let memory: Value = serde_json::from_str(text_of(result)).unwrap();
                assert!(
                    memory["values"].as_array().unwrap().iter().all(|value| *value == *self.name),
                    "{memory}"
                );
            }
        }
        self.soak.count("calls answered");
    }

    fn start_proxy(&mut self) -> (Running, Receiver<String>) {
        let (mut proxy, stdout) = Running::with_stdout(&mut self.soak.yard.command(&["connect"]));
        let (sender, lines) = sync_channel(1000);
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        self.name = format!("session {}", self.rng.u64(..));
        if !self.is_modern() {
            _ = proxy.write(format!("{}\n", initialize()).as_bytes());
        }
        (proxy, lines)
    }

    fn call_on_stdio(&mut self) {
        let (mut proxy, lines) = self.proxy.take().unwrap_or_else(|| self.start_proxy());
        let mut open: Vec<_> = (0..self.rng.usize(1..=3)).map(|id| self.next_call(id)).collect();
        open.iter().for_each(|call| _ = proxy.write(format!("{call}\n").as_bytes()));
        if self.rng.u8(..60) == 0 {
            return self.soak.count("proxies killed");
        }
        while !open.is_empty() {
            let line = lines.recv_timeout(WAIT_TIMEOUT).expect("no call hangs, and no proxy dies");
            let reply: Value = serde_json::from_str(&line).unwrap();
            if reply["id"].is_number() {
                let at =
                    open.iter().position(|call| call["id"] == reply["id"]).expect("one reply to each call");
                self.check(&open.remove(at), &reply);
            }
        }
        self.proxy = Some((proxy, lines));
    }

    fn call_over_http(&mut self) {
        if !self.is_modern() && (self.http_session.is_none() || self.rng.u8(..60) == 0) {
            self.http_session =
                self.post(&initialize()).and_then(|it| Some(it.header("mcp-session-id")?.into()));
        }
        let (call, began, url) = (self.next_call(0), Instant::now(), self.soak.url.lock().clone());
        let messages = self.post(&call).into_iter().flat_map(Response::messages);
        match messages
            .filter_map(|text| serde_json::from_str::<Value>(&text).ok())
            .find(|it| it["method"].is_null())
        {
            Some(reply) => self.check(&call, &reply),
            None => {
                assert!(began.elapsed() < WAIT_TIMEOUT, "a call hangs");
                assert!(url.is_none() || url != *self.soak.url.lock(), "a running hub gave no reply");
                self.soak.count("HTTP calls while the hub was down");
            }
        }
    }

    fn post(&self, message: &Value) -> Option<Response> {
        let url = self.soak.url.lock().clone()?;
        let mut request =
            Request::post(&url, message.to_string()).bearer(&self.soak.tokens[self.number / 4 % KEYS]);
        if self.is_modern() {
            request = request.header("mcp-protocol-version", MODERN).header("mcp-method", "tools/call");
            request = request.header("mcp-name", message["params"]["name"].as_str().unwrap());
        } else if let Some(session) = &self.http_session {
            request = request.header("mcp-session-id", session);
        }
        let socket = request.start().ok()?;
        socket.set_read_timeout(Some(WAIT_TIMEOUT)).unwrap();
        Response::read(socket)
            .inspect_err(|error| assert_ne!(error.kind(), ErrorKind::WouldBlock, "a request hangs"))
            .ok()
    }
}
