use yard_testkit::{Era, assert_mentions, is_alive, json};

use crate::yard;

#[test]
fn one_process_is_ended_and_only_its_session_is_told() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let [first, second] = [(); 2].map(|()| yard.connect(Era::Legacy, &[]));
    let [ended, kept] = [&first, &second].map(|client| client.pid("a-whoami"));
    second.call("a-remember", json!({"value": "apples"}));

    assert_mentions(yard.ok(&["restart", "a", "--pid", &ended.to_string()]), &["has ended"]);
    assert!(!is_alive(ended));
    assert_mentions(first.call("a-echo", json!({})), &["restarted"]);
    assert_ne!(first.pid("a-whoami"), ended);
    assert_eq!(second.json("a-recall", json!({})), json!({"pid": kept, "values": ["apples"]}));

    for other in [ended, yard.hub_pid()] {
        assert_mentions(yard.error(&["restart", "a", "--pid", &other.to_string()]), &["a has no process"]);
    }
}
