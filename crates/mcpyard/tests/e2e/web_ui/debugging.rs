use std::io::{BufRead, BufReader, Read};

use yard_testkit::http::Request;
use yard_testkit::{Era, json};

use super::Visitor;
use crate::yard;

#[test]
fn a_trace_needs_more_than_a_cookie_or_a_key_and_ends_with_the_sign_in() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let (hub, admin_key) = (yard.serve(&[]), yard.key("boss", &["--admin"]));
    let (visitor, client) = (Visitor::new(&yard), yard.connect(Era::Legacy, &[]));
    let request = || visitor.form("/servers/a/trace", &[]);
    assert_eq!(request().without("x-csrf-token").send().status, 403);
    assert_eq!(Request::post(&hub.url("/servers/a/trace"), "").bearer(&admin_key).send().status, 401);

    let mut response = BufReader::new(request().start().unwrap());
    let mut read_until = |text| response.by_ref().lines().find(|line| line.as_ref().unwrap().contains(text));
    read_until("200 OK").unwrap().unwrap();
    client.call("a-echo", json!({"said": "while signed in"}));
    read_until("while signed in").unwrap().unwrap();
    visitor.post("/sign-out", &[]);
    client.call("a-echo", json!({"said": "afterwards"}));
    let rest: String = response.lines().map(Result::unwrap).take_while(|line| line != "0").collect();
    assert!(!rest.contains("afterwards"), "{rest}");
}
