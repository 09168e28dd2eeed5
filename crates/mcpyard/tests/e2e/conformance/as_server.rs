//! The server scenarios through `/mcp/<server>`, with the Python SDK's reference server behind the hub.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use yard_testkit::replicas::{self, Replicas};
use yard_testkit::third_party::{cached, installer, pypi, run};
use yard_testkit::{Running, Value, Yard, json, offline, wait_until};

use super::{REVISIONS, Suite};
use crate::yard;

const SDK: &str = "mcp==2.4.1";

/// Its interpreter, and the folder to run it in. It comes only with the SDK's source distribution.
fn reference_server() -> (PathBuf, PathBuf) {
    let python = pypi(&[SDK, "pip==25.2"]).join("bin/python");
    let source = cached(&format!("source-{SDK}"), |folder| {
        run(installer(&python, folder).args([
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--no-binary",
            "mcp",
            SDK,
        ]));
        let archive = format!("{}.tar.gz", SDK.replace("==", "-"));
        run(Command::new("tar").args(["--strip-components=1", "-xf", &archive]).current_dir(folder));
    });
    (python, source.join("examples/servers/everything-server"))
}

fn on_stdio(python: &Path, folder: &Path) -> Value {
    let start = "from mcp_everything_server.server import mcp; mcp.run()";
    json!({"command": python, "args": ["-c", start], "cwd": folder, "roots": true})
}

/// One hub takes both revisions in turn, so the second meets whatever the first has left behind.
fn assert_full_scores(suite: &Suite, yard: &Yard) {
    let hub = yard.serve(&["--no-auth"]);
    yard.ok(&["tools"]);
    assert_scores_at(suite, yard, &hub.origin);
}

fn assert_scores_at(suite: &Suite, yard: &Yard, origin: &str) {
    let url = format!("{origin}/mcp/reference");
    assert_eq!(REVISIONS.map(|revision| suite.pass(yard, "server", revision, &["--url", &url])), [30, 37]);
}

#[test]
fn a_server_on_stdio_keeps_its_scores() {
    let (suite, (python, folder)) = (Suite::install(), reference_server());
    offline(|| {
        let yard = yard();
        yard.servers(json!({"reference": on_stdio(&python, &folder)}));
        assert_full_scores(&suite, &yard);
    });
}

#[test]
fn a_server_on_http_keeps_its_scores() {
    let (suite, (python, folder)) = (Suite::install(), reference_server());
    offline(|| {
        let (yard, start) =
            (yard(), ["-m", "mcp_everything_server", "--port", "3001", "--log-level", "ERROR"]);
        let _server = Running::start(yard.program(python).args(start).current_dir(folder));
        wait_until("the reference server listens", || TcpStream::connect("127.0.0.1:3001").is_ok());
        yard.servers(json!({"reference": {"url": "http://127.0.0.1:3001/mcp", "roots": true}}));
        assert_full_scores(&suite, &yard);
    });
}

#[test]
fn three_replicas_behind_a_balancer_keep_the_scores() {
    let (suite, (python, folder)) = (Suite::install(), reference_server());
    replicas::install();
    offline(|| {
        let yard = yard();
        yard.servers(json!({"reference": on_stdio(&python, &folder)}));
        let replicas = Replicas::new(&yard).with_volume().started(&["--no-auth"]);
        (0..replicas::COUNT).for_each(|at| _ = replicas.ok(at, &["tools"]));
        assert_scores_at(&suite, &yard, replicas::BALANCER);
    });
}
