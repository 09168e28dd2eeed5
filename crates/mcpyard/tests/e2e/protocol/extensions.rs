//! What the hub does not understand, and headers that mirror parameters.

use yard_testkit::{Era, assert_mentions, json};

use super::{Transport, everywhere, on_stages};

#[test]
fn trace_context_and_unknown_meta_pass_both_ways() {
    everywhere(|stage| {
        let mock = stage.only(json!({}), json!({}));
        let meta = json!({
            "traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
            "baggage": "team=blue",
            "example.com/hint": {"deep": [1, null]},
        });
        let arguments = json!({"result": json!({"content": [], "_meta": meta}).to_string()});
        let params = json!({"name": stage.name("raw"), "arguments": arguments, "_meta": meta});
        assert_eq!(stage.client().result("tools/call", params)["_meta"], meta);
        let sent = &mock.calls("raw")[0]["message"]["params"]["_meta"];
        meta.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&sent[key], value));
    });
}

#[test]
fn an_extensions_method_goes_to_the_server_that_declares_it() {
    everywhere(|stage| {
        let declaring = json!({"capabilities": {"extensions": {"example.com/mirror": {}}}});
        let [plain, a, twin] = [("plain", json!({})), ("a", declaring.clone()), ("twin", declaring)]
            .map(|(name, options)| stage.mock(name, options).entry());
        stage.apply(json!({"plain": plain, "a": a}));
        let client = stage.client();
        assert_eq!(client.greeting["capabilities"]["extensions"], json!({"example.com/mirror": {}}));
        let result = client.result("example.com/reflect", json!({"what": "this"}));
        assert_eq!([&result["label"], &result["got"]["what"]], ["a", "this"]);
        assert_eq!(client.request("example.org/other", json!({}))["error"]["code"], -32601);
        if stage.transport != Transport::Single {
            stage.apply(json!({"a": a, "twin": twin}));
            assert_mentions(client.request("example.com/reflect", json!({})), &["Both a and twin"]);
        }
    });
}

#[test]
fn servers_of_both_eras_are_listed_as_for_a_host_of_apps() {
    on_stages(
        |transport, client, _| (transport, client) == (Transport::Merged, Era::Legacy),
        |stage| {
            let mock = stage.only(json!({}), json!({}));
            let opening = if stage.server_era == Era::Legacy { "initialize" } else { "tools/list" };
            assert_mentions(
                &mock.received(opening)[0],
                &["io.modelcontextprotocol/ui", "text/html;profile=mcp-app"],
            );
        },
    );
}

#[test]
fn a_marked_parameter_is_checked_in_the_clients_header_and_mirrored_in_the_servers() {
    on_stages(
        |_, _, server| server == Era::Modern,
        |stage| {
            let schema =
                json!({"type": "object", "properties": {"city": {"type": "string", "x-mcp-header": "City"}}});
            let mock = stage.mock("a", json!({"tools": [{"name": "find", "inputSchema": schema}]}));
            let remote = mock.listen();
            stage.apply(json!({"a": {"url": remote.url}}));
            let (client, encoded) = (stage.client(), "=?base64?S8O2bG4=?=");
            let params = json!({"name": stage.name("find"), "arguments": {"city": "Köln"}});
            if client.era() == Era::Modern && stage.transport != Transport::Connect {
                let post = || client.post(&client.message("tools/call", params.clone()).to_string());
                let statuses = [
                    post(),
                    post().header("mcp-param-city", "Bonn"),
                    post().header("mcp-param-city", encoded),
                ];
                assert_eq!(statuses.map(|request| request.send().status), [400, 400, 200]);
            } else {
                client.result("tools/call", params);
            }
            let mut posts = mock.events("http").into_iter().map(|mut event| event["headers"].take());
            let call = posts.find(|headers| headers["mcp-method"] == "tools/call").unwrap();
            assert_eq!([&call["mcp-name"], &call["mcp-param-city"]], ["find", encoded]);
        },
    );
}
