//! What the pages show, and what they never do.

use yard_testkit::{AuthServer, assert_mentions, json, wait_for, wait_until};

use super::{Visitor, between};
use crate::yard;

#[test]
fn no_page_shows_a_secret_even_where_the_server_repeats_it() {
    const SECRET: &str = "correct-horse-battery";
    let yard = yard().with_env("FROM_THE_SHELL", SECRET);
    let schema = json!({"type": "object", "properties": {"token": {"type": "string", "default": SECRET}}});
    let tools = json!([{"name": "whoami", "description": format!("Uses {SECRET}"), "inputSchema": schema}]);
    let env = json!({"env": {"VALUE": "${FROM_THE_SHELL}"}});
    let failing = yard.mock("b", json!({"stderr": format!("bad token {SECRET}\n"), "exitAtStart": 1}));
    let working = yard.mock("a", json!({"tools": tools, "stderr": format!("using {SECRET}\n")}));
    yard.servers(json!({"a": working.entry_with(env.clone()), "b": failing.entry_with(env)}));
    yard.ok(&["tools"]);
    let visitor = Visitor::new(&yard);
    let masked =
        |path| wait_for(path, || Some(visitor.get(path).text()).filter(|page| page.contains("[secret]")));
    let mut pages = ["/", "/servers/a", "/servers/b", "/servers/a/tool?name=whoami"].map(masked).to_vec();
    pages.push(visitor.post("/servers/a/tool?name=whoami", &[]));
    assert_mentions(&pages[4], &["VALUE", "[secret]"]);
    pages.extend(["/activity", "/servers/a/edit"].map(|path| visitor.page(path)));
    pages.iter().for_each(|page| assert!(!page.contains(SECRET), "{page}"));
}

#[test]
fn logs_mask_every_moved_value_and_results_only_those_that_look_secret() {
    let yard = yard();
    let mock = yard.mock("a", json!({"stderr": "using PLATFORM and swordfish\n"}));
    let (program, variables) =
        (mock.entry()["command"].take(), ["-eJIRA_PROJECT_KEY=PLATFORM", "-eDBPASS=swordfish"]);
    yard.ok(&[&["add", "a"], &variables[..], &["--", program.as_str().unwrap(), &mock.argument()]].concat());
    wait_until("the log has both masked", || yard.ok(&["logs", "a"]).contains("using [secret] and [secret]"));
    let result = Visitor::new(&yard).post("/servers/a/tool?name=whoami", &[]);
    assert_mentions(&result, &["PLATFORM", "[secret]"]);
    assert!(!result.contains("swordfish"), "{result}");
}

#[test]
fn a_servers_page_shows_its_tools_a_page_at_a_time_and_why_its_process_runs() {
    let yard = yard();
    yard.only_mock(
        json!({"tools": ["remember", "echo"], "manyTools": 60}),
        json!({"tools": {"deny": ["echo"]}}),
    );
    yard.ok(&["call", "a-remember"]);
    let visitor = Visitor::new(&yard);
    let page = visitor.page("/servers/a");
    assert_mentions(&page, &["CLI and web UI", "holds state from a write", "Input schema", "Page 1 of 2"]);
    assert_mentions(between(&page, "id=\"tool-echo\"", "</details>"), &["not exposed", "filter", " tokens"]);
    wait_until("memory is shown", || {
        between(&visitor.page("/servers/a"), "id=\"processes\"", "</ul>").contains(" MB")
    });
    let shown = |query| visitor.page(&format!("/servers/a?{query}")).matches("class=\"tool\"").count();
    assert_eq!(["page=1", "page=2", "page=9", "find=TOOL_5", "find=nothing"].map(shown), [50, 12, 12, 11, 0]);
    assert_mentions(visitor.refusal("/servers/a/tool?name=echo", &[]), &["cannot be called"]);
    assert_eq!(["/servers/b", "/servers/a/tool?name=b"].map(|path| visitor.get(path).status), [404, 404]);
}

#[test]
fn activity_is_filtered_by_server_client_outcome_and_text() {
    let yard = yard();
    let mock = yard.mock("a", json!({})).entry();
    yard.servers(json!({"a": mock, "b": mock}));
    yard.ok(&["call", "a-echo"]);
    yard.ok(&["call", "b-whoami"]);
    let visitor = Visitor::new(&yard);
    let failure = json!({"result": r#"{"content": [], "isError": true}"#}).to_string();
    visitor.post("/servers/a/tool?name=raw", &[("mode", "json"), ("json", &failure)]);
    let found = |query| {
        let page = visitor.page(&format!("/activity?{query}"));
        ["echo", "whoami", "raw"].map(|tool| u8::from(page.contains(&format!(">{tool}</code>"))))
    };
    let queries = ["", "server=a", "client=CLI", "outcome=tool_error", "find=WHO", "server=a&client=web+UI"];
    assert_eq!(queries.map(found), [[1, 1, 1], [1, 0, 1], [1, 1, 0], [0, 0, 1], [0, 1, 0], [0, 0, 1]]);
    assert_mentions(visitor.page("/"), &["<h2>Calls</h2><strong>3<", "<h2>Errors</h2><strong>1<", "33.3%"]);
}

#[test]
fn a_sign_in_is_asked_for_and_can_be_finished_by_pasting() {
    let (yard, authority) = (yard(), AuthServer::start(json!({})));
    let remote = yard.mock("a", json!({})).listen();
    authority.guard(&remote);
    yard.servers(json!({"a": {"url": authority.resource()}}));
    yard.ok(&["tools"]);
    let visitor = Visitor::new(&yard);
    wait_until("it asks for a sign-in", || visitor.page("/").contains("/servers/a/login"));
    visitor.post("/servers/a/login", &[]);
    let page =
        wait_for("the link is there", || Some(visitor.page("/servers/a")).filter(|it| it.contains("_blank")));
    let address = authority.approve(&between(&page, "primary\" href=\"", "\"").replace("&#38;", "&"));
    visitor.post("/servers/a/finish-login", &[("address", &address)]);
    wait_until("it is signed in", || visitor.page("/servers/a").contains("is signed in"));
    yard.ok(&["call", "a-echo"]);
    assert_eq!(visitor.post("/servers/a/logout", &[]), "Signed out.");
}
