//! Servers that read and write the user's files.

use yard_testkit::json;

use crate::real_comparison::harness::{BLOG, SHOP, Server};

#[test]
fn filesystem() {
    Server::npx("@modelcontextprotocol/server-filesystem@2026.8.31")
        .args(&["."])
        .file("home/private.txt", "Not for agents")
        .compare(|run| {
            run.take_turns(|session| {
                let file = format!("{}.txt", session.name);
                session.ok("list_allowed_directories", json!({}), &[session.folder]);
                session.ok("write_file", json!({"path": file, "content": "draft\n"}), &[]);
                let edits = json!([{"oldText": "draft", "newText": session.folder}]);
                session.ok("edit_file", json!({"path": file, "edits": edits}), &[]);
                session.ok("list_directory", json!({"path": "."}), &[&file]);
                session.fails("read_text_file", json!({"path": run.path("home/private.txt")}), &["denied"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn desktop_commander() {
    Server::npx("@wonderwhy-er/desktop-commander@0.3.5")
        .env("DESKTOP_COMMANDER_DISABLE_TELEMETRY", "1")
        .file("shop/stock.txt", "a needle in the shop\n")
        .varying(&["search_#_#", "Runtime: #*", "PID #"])
        .compare(|run| {
            let (a, b) = (run.open("A", SHOP), run.open("B", BLOG));
            let wanted = json!({"path": a.path(""), "pattern": "needle", "searchType": "content"});
            let started = a.unsettled("start_search", wanted);
            let id = started.split_whitespace().find(|word| word.starts_with("search_")).expect(&started);
            let search = json!({"sessionId": id});
            a.poll("get_more_search_results", search.clone(), "COMPLETED");

            b.ok("list_searches", json!({}), &["No active searches"]);
            b.fails("get_more_search_results", search.clone(), &["not found"]);
            b.ok("write_file", json!({"path": b.path("post.md"), "content": "Hello\n"}), &[]);
            let command = json!({"command": "echo $SHELL $USER $PWD > shell.txt", "timeout_ms": 50_000});
            b.unsettled("start_process", command);
            b.poll("read_file", json!({"path": b.path("shell.txt")}), "/bin/bash ada");
            let c = run.open("C", SHOP);
            c.ok("list_searches", json!({}), &["No active searches"]);
            b.quit();
            a.ok("get_more_search_results", search.clone(), &["stock.txt"]);
            a.quit();

            let a = run.open("A", SHOP);
            a.fails("get_more_search_results", search, &["not found"]);
            c.ok("read_file", json!({"path": c.path("stock.txt")}), &["a needle"]);
            c.quit();
            a.quit();
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn excel() {
    Server::uvx(&["excel-mcp-server==2.2.2"])
        .args(&["stdio", "--allow-dir", "."])
        .unstable_files(&[".xlsx"])
        .compare(|run| {
            run.take_turns(|session| {
                let path = format!("{}.xlsx", session.name);
                session.ok("create_workbook", json!({"path": path, "sheets": ["S"], "overwrite": true}), &[]);
                let rows = json!([[session.folder, 7]]);
                session.ok("write_range", json!({"path": path, "sheet": "S", "at": "A1", "rows": rows}), &[]);
                session.ok("read_range", json!({"path": path, "sheet": "S"}), &[session.folder]);
                session.fails("read_range", json!({"path": path, "sheet": "Missing"}), &["Missing"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn markitdown() {
    Server::uvx(&["markitdown-mcp==0.0.1a8"])
        .file("shop/page.html", "<h1>The shop</h1>")
        .file("blog/page.html", "<h1>The blog</h1>")
        .compare(|run| {
            run.take_turns(|session| {
                let uri = |file| json!({"uri": format!("file://{}", session.path(file).display())});
                session.ok("convert_to_markdown", uri("page.html"), &[&format!("# The {}", session.folder)]);
                session.fails("convert_to_markdown", uri("missing.html"), &[]);
            });
        });
}
