//! The Host and Origin checks, which keep web pages away from a hub on loopback.

use yard_testkit::{ClientOptions, Era, Hub, json};

use crate::yard;

fn status_with(hub: &Hub, token: Option<&str>, headers: &[(&str, &str)]) -> u16 {
    let client = hub.client("/mcp", token, ClientOptions { handshake: false, ..Era::Modern.into() });
    let list = client.post(&client.message("tools/list", json!({})).to_string());
    headers.iter().fold(list, |request, (name, value)| request.header(name, value)).send().status
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let yard = yard();
    let hub = yard.serve(&["--no-auth"]);
    let port = hub.port();
    for own in ["localhost", "127.0.0.1", "[::1]"].map(|name| format!("{name}:{port}")) {
        assert_eq!(status_with(&hub, None, &[("host", &own), ("origin", &format!("http://{own}"))]), 200);
    }
    for foreign in ["other.example", "localhost.other.example", "127.0.0.1.other.example"] {
        let host = format!("{foreign}:{port}");
        let origin = format!("http://{host}");
        assert_eq!(status_with(&hub, None, &[("host", &host)]), 403, "{host}");
        assert_eq!(status_with(&hub, None, &[("origin", &origin)]), 403, "{origin}");
        assert_eq!(status_with(&hub, None, &[("host", &host), ("origin", &origin)]), 403, "{origin}");
    }
    assert_eq!(status_with(&hub, None, &[("origin", "null")]), 403);
}

#[test]
fn the_public_address_is_accepted_behind_a_proxy() {
    let yard = yard();
    yard.configure("http:\n  publicUrl: https://hub.example\n");
    let (token, hub) = (yard.key("laptop", &[]), yard.serve(&[]));
    let status = |headers: &[(&str, &str)]| status_with(&hub, Some(&token), headers);
    assert_eq!(status(&[]), 200);
    assert_eq!(status(&[("host", "hub.example"), ("origin", "https://hub.example")]), 200);
    assert_eq!(status(&[("origin", "https://hub.example")]), 200, "a proxy may rewrite Host");
    assert_eq!(status(&[("host", "hub.example"), ("origin", "https://other.example")]), 403);
    assert_eq!(status(&[("host", "hub.example"), ("origin", "http://hub.example")]), 403);
    assert_eq!(status(&[("host", "other.example"), ("x-forwarded-host", "hub.example")]), 403);
}
