//! Servers that need neither files nor a network.

use yard_testkit::json;

use crate::real_comparison::harness::{SHOP, Server};

#[test]
#[ignore = "scripts/compare runs it"]
fn time() {
    Server::uvx(&["mcp-server-time==2026.10.19"])
        .args(&["--local-timezone=Asia/Tokyo"])
        .varying(&["day_of_week\":\"*", "day_of_week: \"*"])
        .compare(|run| {
            run.take_turns(|session| {
                let noon =
                    json!({"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"});
                session.ok("convert_time", noon, &["+9.0h"]);
                session.fails("get_current_time", json!({"timezone": "Nowhere/Land"}), &["Nowhere"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn everything() {
    let server = Server::npx("@modelcontextprotocol/server-everything@2026.8.31");
    server.for_clients_with(json!({"sampling": {}, "elicitation": {"form": {}, "url": {}}})).compare(|run| {
        let offers_sampling_unasked = || {
            let session = run.open_declaring("C", SHOP, json!({}));
            // It does not exit while its request for the roots is open.
            session.poll("get-roots-list", json!({}), session.folder);
            let is_offered = session.lists_tool("trigger-sampling-request");
            session.quit();
            is_offered
        };
        run.stated_difference(|| assert!(!offers_sampling_unasked()), || assert!(offers_sampling_unasked()));
        run.take_turns(|session| {
            session.ok("get-tiny-image", json!({}), &[]);
            session.ok("get-structured-content", json!({"location": "Chicago"}), &["temperature"]);
            session.poll("get-roots-list", json!({}), session.folder);
            // This adds a resource to the session's own list.
            let name = format!("{}.gz", session.name);
            session.ok("gzip-file-as-resource", json!({"name": name, "data": "data:,hello"}), &[&name]);
            let uri = format!("demo://resource/session/{name}");
            session.request("resources/read", json!({"uri": uri}), &["blob"]);
            session.compare_lists();
            let prompt = json!({"name": "args-prompt", "arguments": {"city": session.folder}});
            session.request("prompts/get", prompt, &[session.folder]);
            session.fails("get-sum", json!({"a": "one"}), &["number"]);
        });
    });
}
