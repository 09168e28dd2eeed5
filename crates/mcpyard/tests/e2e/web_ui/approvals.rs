use yard_testkit::{Era, assert_mentions, json, wait_until};

use super::{Visitor, between};
use crate::yard;

#[test]
fn a_changed_tool_needs_attention_until_its_page_approves_it() {
    let yard = yard();
    yard.only_mock(json!({"tools": ["change"]}), json!({"approve": "changes"}));
    let (client, visitor) = (yard.connect(Era::Legacy, &[]), Visitor::new(&yard));
    client.text("a-change", json!({"tools": ["change", {"name": "echo", "description": "<b>New</b>"}]}));
    wait_until("the overview says so", || visitor.page("/").contains("withheld until you approve"));
    let page = visitor.page("/servers/a");
    assert_mentions(&page, &["tool echo, added", "id=\"sandbox\""]);
    assert!(!page.contains("<b>New"));
    visitor.post("/servers/a/approve", &[("digest", between(&page, "id=\"approve-", "\""))]);
    assert_eq!(client.tools(), ["a-change", "a-echo"]);
    assert!(!visitor.page("/").contains("alert-a"));
}
