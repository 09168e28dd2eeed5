//! Prompts, resources, templates, completions, instructions, and tools that are withheld.

use yard_testkit::{Client, Era, Value, assert_mentions, json};

use super::{Transport, among_several_servers, everywhere, handed_out, on_stages, parsed, read};

fn stock() -> Value {
    json!({"prompts": ["plan"], "resources": ["doc://readme"], "templates": ["note://{id}"]})
}

/// The prompts, resources and templates.
fn lists(client: &Client) -> [Vec<Value>; 3] {
    let kinds = [
        ("prompts/list", "prompts", "name"),
        ("resources/list", "resources", "uri"),
        ("resources/templates/list", "resourceTemplates", "uriTemplate"),
    ];
    kinds.map(|(method, member, key)| {
        client.result(method, json!({}))[member]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it[key].clone())
            .collect()
    })
}

#[test]
fn each_is_listed_with_nothing_running_and_then_reaches_its_server() {
    everywhere(|mut stage| {
        let mock = stage.only(stock(), json!({}));
        stage.yard.ok(&["stop"]);
        stage.hub = stage.yard.serve(&[]);
        let (starts, client) = (mock.starts().len(), stage.client());
        let prompt = stage.name("plan");
        assert_eq!(json!(lists(&client)), json!([[prompt], ["doc://readme"], ["note://{id}"]]));
        assert_eq!(mock.starts().len(), starts);

        let got = client.result("prompts/get", json!({"name": prompt, "arguments": {"topic": "tea"}}));
        let report = parsed(&got["messages"][0]["content"]["text"]);
        assert_eq!([&report["asked"], &report["arguments"]["topic"]], ["plan", "tea"]);
        assert_eq!(read(&client, &json!("note://7")), json!(["a", "note://7"]));
        let completed = |reference: Value| {
            let params = json!({"ref": reference, "argument": {"name": "topic", "value": "t"}});
            parsed(&client.result("completion/complete", params)["completion"]["values"][0])["asked"].take()
        };
        assert_eq!(completed(json!({"type": "ref/prompt", "name": prompt}))["name"], "plan");
        assert_eq!(completed(json!({"type": "ref/resource", "uri": "note://{id}"}))["uri"], "note://{id}");
    });
}

#[test]
fn two_servers_with_the_same_uris_both_stay_reachable() {
    among_several_servers(|stage| {
        stage.twins(stock());
        let client = stage.client();
        let [_, resources, templates] = lists(&client);
        for (at, server) in ["a", "b"].into_iter().enumerate() {
            assert_eq!(read(&client, &resources[at]), json!([server, "doc://readme"]));
            let filled = templates[at].as_str().unwrap().replace("{id}", "7");
            assert_eq!(read(&client, &json!(filled)), json!([server, "note://7"]));
        }
        let missing = client.request("resources/read", json!({"uri": "other://thing"}));
        assert_eq!(missing["error"]["code"], if client.era() == Era::Modern { -32602 } else { -32002 });
    });
}

#[test]
fn a_keys_scope_hides_all_of_a_server() {
    on_stages(
        |transport, _, _| transport == Transport::Merged,
        |stage| {
            let [a, _] = stage.twins(stock());
            handed_out(&stage.client(), "a", "made://1");
            let token = stage.yard.key("narrow", &["--servers", "b"]);
            let client = stage.hub.client("/mcp", Some(&token), stage.client_era);
            assert_eq!(json!(lists(&client)), json!([["b-plan"], ["doc://readme"], ["note://{id}"]]));
            assert_mentions(client.request("prompts/get", json!({"name": "a-plan"})), &["Unknown prompt"]);
            for uri in ["doc://readme", "yard://a/doc://readme", "made://1"] {
                assert_eq!(read(&client, &json!(uri))[0], "b");
            }
            assert_eq!(a.received("resources/read").len(), 0);
        },
    );
}

#[test]
fn every_link_and_app_can_be_read_back() {
    among_several_servers(|stage| {
        let app = json!({"name": "show", "_meta": {"ui": {"resourceUri": "ui://chart/view.html"}}});
        stage.twins(json!({"resources": ["doc://readme"], "tools": [app, "raw"]}));
        let client = stage.client();
        for uri in ["doc://readme", "made://1"] {
            let links = ["a", "b"].map(|server| handed_out(&client, server, uri));
            assert_eq!(links[0], uri, "a URI changes only where it has to");
            assert_eq!(links.map(|link| read(&client, &link)), [json!(["a", uri]), json!(["b", uri])]);
        }
        let tools = client.result("tools/list", json!({}))["tools"].take();
        for (tool, server) in [(&tools[0], "a"), (&tools[2], "b")] {
            let uri = &tool["_meta"]["ui"]["resourceUri"];
            assert!(uri.as_str().unwrap().starts_with("ui://"), "{uri}");
            assert_eq!(read(&client, uri), json!([server, "ui://chart/view.html"]));
        }
    });
}

#[test]
fn instructions_are_verbatim_for_one_server_and_attributed_for_several() {
    everywhere(|stage| {
        let options = json!({"instructions": " Ask first.\n"});
        stage.only(options.clone(), json!({}));
        assert_eq!(stage.client().greeting["instructions"], " Ask first.\n");
        stage.twins(options);
        let merged = "# a (tools named a-*)\n\nAsk first.\n\n# b (tools named b-*)\n\nAsk first.";
        let expected = if stage.transport == Transport::Single { " Ask first.\n" } else { merged };
        assert_eq!(stage.client().greeting["instructions"], expected);
    });
}

#[test]
fn a_malformed_tool_is_withheld_and_reported() {
    everywhere(|stage| {
        let mirrored =
            json!({"type": "object", "properties": {"n": {"type": "object", "x-mcp-header": "N"}}});
        let tools = json!([
            {"name": "listy", "inputSchema": {"type": "array"}},
            "echo",
            {"name": "mute", "description": 7},
            {"name": "heady", "inputSchema": mirrored},
        ]);
        stage.only(json!({"tools": tools}), json!({}));
        assert_eq!(stage.client().tools(), [stage.name("echo")]);
        let notes = &stage.yard.server("a")["notes"];
        assert_mentions(notes, &["`listy` is withheld", "`mute` is withheld", "`heady` is withheld"]);
    });
}

#[test]
fn a_change_of_one_list_has_only_that_list_read_again() {
    let yard = crate::yard();
    let mock = yard.only_mock(stock(), json!({"lazy": false}));
    let client = yard.connect(Era::Legacy, &[]);
    client.call("a-echo", json!({}));
    let reads = || ["tools/list", "prompts/list", "resources/list"].map(|method| mock.received(method).len());
    let [tools, prompts, resources] = reads();
    client.call("a-change", json!({"prompts": ["review"]}));
    client.expect("notifications/prompts/list_changed");
    assert_eq!(json!(lists(&client)), json!([["a-review"], ["doc://readme"], ["note://{id}"]]));
    assert_eq!(reads(), [tools, prompts + 1, resources]);
}
