//! The mock's entry point: options, misbehaviour at start and exit, and the stdio transport.

use std::io::{BufRead, Write};
use std::path::Path;
use std::process::{Command, exit};
use std::sync::Arc;
use std::thread::{sleep, spawn};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Peer, Server, Sink, protocol, remote};

pub fn main() {
    let server: &'static Server = Box::leak(Box::default());
    let mut options = read_options();
    options.entry("era").or_insert("legacy".into());
    *server.options.lock() = options.into();
    if server.flag("ignoreTerm") {
        ignore_term();
    }
    if let Value::String(record) = server.option("record") {
        // Exit when the test's folder is deleted, so that a failing test leaves no process behind.
        spawn(move || {
            while Path::new(&record).parent().unwrap().exists() {
                sleep(Duration::from_millis(500));
            }
            exit(0);
        });
    }
    std::hint::black_box(vec![1u8; server.option("holdBytes").as_u64().unwrap_or(0) as usize].leak());
    if server.flag("isGrandchild") {
        server.record("grandchild", json!({}));
        park_forever();
    }
    server.record("start", identity(server));
    apply_startup_options(server);
    server.record("ready", json!({}));
    match server.option("port").as_u64() {
        Some(port) => remote::serve(server, port as u16),
        None => serve_stdio(server),
    }
}

fn read_options() -> Map<String, Value> {
    let texts = std::env::args().skip(1).filter_map(|argument| {
        let file =
            argument.strip_prefix("options:").or(argument.ends_with(".mock.json").then_some(&argument));
        let text = file.map(|file| std::fs::read_to_string(file).expect("an options file"));
        text.or(argument.starts_with('{').then_some(argument))
    });
    texts.flat_map(|text| serde_json::from_str::<Map<_, _>>(&text).expect("a JSON object")).collect()
}

pub fn identity(server: &Server) -> Value {
    json!({
        "pid": std::process::id(),
        "parent": std::os::unix::process::parent_id(),
        "label": server.option("label"),
        "args": std::env::args().skip(1).collect::<Vec<_>>(),
        "cwd": std::env::current_dir().ok(),
        "env": std::env::vars().collect::<std::collections::BTreeMap<_, _>>(),
    })
}

fn apply_startup_options(server: &Server) {
    if let Value::String(text) = server.option("stderr") {
        let _ = writeln!(std::io::stderr(), "{text}");
    }
    if let Value::String(text) = server.option("banner") {
        Stdout.send(&text);
    }
    if server.flag("grandchild") {
        let options = json!({"isGrandchild": true, "ignoreTerm": true, "record": server.option("record")});
        let mut child =
            Command::new(std::env::current_exe().unwrap()).arg(options.to_string()).spawn().unwrap();
        spawn(move || child.wait());
    }
    if let Value::String(gate) = server.option("startGate") {
        wait_for_file(&gate);
    }
    sleep(Duration::from_millis(server.option("startDelayMs").as_u64().unwrap_or(0)));
    if let Some(code) = server.option("exitAtStart").as_i64() {
        exit(code as i32);
    }
}

pub fn wait_for_file(path: &str) {
    while !Path::new(path).exists() {
        sleep(Duration::from_millis(20));
    }
}

#[allow(unsafe_code)]
fn ignore_term() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
}

fn park_forever() -> ! {
    loop {
        std::thread::park();
    }
}

struct Stdout;

impl Sink for Stdout {
    fn send(&self, line: &str) {
        let _ = writeln!(std::io::stdout().lock(), "{line}");
    }
}

fn serve_stdio(server: &'static Server) {
    let sink: Arc<dyn Sink> = Arc::new(Stdout);
    let peer = Peer::join(server, "stdio", Some(sink.clone()));
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        protocol::receive(server, &peer, &sink, line);
    }
    server.record("eof", json!({}));
    if server.flag("ignoreEof") {
        park_forever();
    }
}
