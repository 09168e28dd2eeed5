//! Servers whose tools are not all there at their first list.

use yard_testkit::{Era, assert_mentions, json, wait_until};

use crate::yard;

#[test]
fn a_server_with_no_tools_stays_up_for_them_and_a_later_first_call_waits_for_them() {
    let yard = yard();
    let gate = yard.path("gate");
    let mock = yard.only_mock(json!({"tools": [], "lateTools": ["echo"], "lateGate": gate}), json!({}));
    let client = yard.connect(Era::Legacy, &[]);
    assert!(client.tools().is_empty());
    let reason = yard.server("a")["processes"][0]["reason"].to_string();
    assert!(
        reason.contains("stops in 1m") || reason.contains("stops in 5") && !reason.contains("in 5s"),
        "{reason}"
    );
    yard.write(&gate, "");
    client.expect("notifications/tools/list_changed");
    assert_eq!(client.tools(), ["a-echo"]);
    yard.ok(&["stop"]);

    std::fs::remove_file(&gate).unwrap();
    let listed = mock.received("tools/list").len();
    let call = client.start_call("a-echo", json!({"late": true}));
    wait_until("it has listed nothing a few times", || mock.received("tools/list").len() > listed + 2);
    assert_eq!(yard.connect(Era::Modern, &[]).tools(), ["a-echo"], "the stored list keeps the tool");
    yard.write(gate, "");
    assert_eq!(client.reply(&call)["result"]["structuredContent"], json!({"late": true}));
}

#[test]
fn an_empty_list_is_read_again_for_each_new_session() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": []}), json!({}));
    let lists = || mock.received("tools/list").len();
    let first = yard.connect(Era::Legacy, &[]);
    assert!(first.tools().is_empty() && first.tools().is_empty());
    assert_eq!(lists(), 1);
    assert!(yard.connect(Era::Legacy, &[]).tools().is_empty());
    assert_eq!((lists(), mock.starts().len()), (2, 1));

    yard.ok(&["stop"]);
    mock.set("tools", json!(["echo"]));
    assert_eq!(yard.connect(Era::Legacy, &[]).tools(), ["a-echo"]);
}

#[test]
fn a_name_that_the_stored_list_lacks_is_asked_for_once_and_a_denied_one_never() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["whoami"]}), json!({"tools": {"deny": ["drop*"]}}));
    yard.store_lists();
    mock.set("tools", json!(["whoami", "new"]));
    let client = yard.connect(Era::Legacy, &[]);
    client.refusal("a-drop", json!({}));
    assert_eq!(mock.starts().len(), 1);
    assert_eq!(client.text("a-new", json!({})), "{}");

    let listed = mock.received("tools/list").len();
    assert_mentions(client.refusal("a-mistyped", json!({})), &["Unknown tool"]);
    assert_eq!(mock.received("tools/list").len(), listed);
}

#[test]
fn a_server_under_its_own_names_answers_for_an_unlisted_tool_unless_a_filter_applies() {
    for (entry, calls) in [(json!({}), 1), (json!({"tools": {"deny": ["drop"]}}), 0)] {
        let yard = yard();
        let mock = yard.only_mock(json!({"tools": ["whoami"]}), entry);
        yard.connect(Era::Legacy, &["--server", "a"]).refusal("DROP", json!({}));
        assert_eq!(mock.received("tools/call").len(), calls);
    }
}
