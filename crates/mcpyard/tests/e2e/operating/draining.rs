//! Stopping behind a load balancer.

use yard_testkit::http::Request;
use yard_testkit::process::Signal;
use yard_testkit::{Era, Hub, assert_mentions, json, text_of, wait_until};

fn probe(hub: &Hub, path: &str) -> u16 {
    Request::get(&hub.url(path)).header("host", "pod.cluster.test").send().status
}

#[test]
fn sigterm_fails_readiness_while_calls_go_on_and_open_ones_finish() {
    let yard = crate::yard();
    let mock = yard.mock("a", json!({}));
    yard.servers(json!({"a": mock.entry()}));
    let mut hub = yard.serve(&["--no-auth", "--drain-delay", "1h", "--shutdown-timeout", "1h"]);
    let client = hub.client("/mcp", None, Era::Modern);
    let open = client.start_call("a-block", json!({"until": yard.path("go")}));
    let pid = mock.wait_call("block");
    assert_eq!(probe(&hub, "/readyz"), 200);

    hub.process.signal(Signal::TERM);
    wait_until("it is no longer ready", || probe(&hub, "/readyz") == 503);
    assert_eq!(probe(&hub, "/healthz"), 200);
    assert_eq!(client.pid("a-whoami"), pid);
    let kept_alive = Request::get(&hub.url("/healthz")).header("connection", "keep-alive").send();
    assert_eq!(kept_alive.header("connection"), Some("close"));

    hub.process.signal(Signal::TERM);
    wait_until("the port is closed", || Request::get(&hub.url("/healthz")).start().is_err());
    yard.write("go", "");
    assert_mentions(text_of(&client.reply(&open)["result"]), &[&pid.to_string()]);
    hub.process.finish().success();
}

#[test]
fn the_hub_exits_after_its_delay_and_timeout_though_a_call_never_ends() {
    let yard = crate::yard();
    let mock = yard.mock("a", json!({}));
    yard.servers(json!({"a": mock.entry()}));
    let hub = yard.serve(&["--no-auth", "--drain-delay", "50ms", "--shutdown-timeout", "50ms"]);
    let client = hub.client("/mcp", None, Era::Modern);
    let open = client.start_call("a-block", json!({"until": yard.path("never")}));
    mock.wait_call("block");
    assert_mentions(hub.stop().success().stderr, &["draining for 50ms"]);
    assert_mentions(client.reply(&open), &["may or may not have acted"]);

    assert_mentions(yard.error(&["serve", "--drain-delay", "never"]), &["--drain-delay", "such as 30s"]);
}
