//! Servers that start a browser, and lock its profile.

use yard_testkit::http::Head;
use yard_testkit::json;
use yard_testkit::third_party::tool;

use crate::real_comparison::harness::loopback::{Response, SITE};
use crate::real_comparison::harness::{BLOG, Run, SHOP, Server, Session};

const BROWSER: &str = "[ROOT]/browser";

/// `/in/NAME` signs in with a lasting cookie, and each page's title says who is signed in.
fn site(head: &Head, _: &str) -> Response {
    let path = &head.words[1];
    let page = Response::html(format!("<title>{path} as {}</title>", head.get("cookie").unwrap_or("nobody")));
    match path.strip_prefix("/in/") {
        Some(name) => page.header("set-cookie", &format!("user={name}; Path=/; Max-Age=9999")),
        None => page,
    }
}

/// In its namespace the test is root, for whom Chromium has no sandbox.
fn with_browser(server: Server) -> Server {
    let chromium = tool("chromium").join("chromium");
    let script = format!("#!/bin/sh\nexec '{}' --no-sandbox \"$@\"\n", chromium.display());
    server.file("browser", &script).stand_in(site)
}

#[track_caller]
fn wait_for_browsers(run: &Run, count: usize) {
    run.wait_for_processes(count, "browsers", |line| {
        line.contains("--user-data-dir") && !line.contains("--type=")
    });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn playwright() {
    let server = Server::npx("@playwright/mcp@0.0.88")
        .args(&["--headless", "--executable-path", BROWSER])
        .varying(&["#-#-#T#-#-#-#Z"]);
    with_browser(server).compare(|run| {
        let page = |path| json!({"url": format!("{SITE}{path}")});
        let visit = |session: &Session, path, user: &str| {
            session.ok("browser_navigate", page(path), &[&format!("{path} as {user}")]);
        };
        let (a, b) = (run.open("A", SHOP), run.open("B", BLOG));
        visit(&a, "/in/ada", "nobody");
        visit(&b, "/in/bob", "nobody");
        visit(&a, "/cart", "user=ada");
        visit(&b, "/posts", "user=bob");

        let c = run.open("C", SHOP);
        run.stated_difference(
            || c.fails("browser_tabs", json!({"action": "list"}), &["already in use"]),
            || {
                c.ok("browser_tabs", json!({"action": "list"}), &["about:blank"]);
                let fetch = format!("async page => (await page.request.get('{SITE}/own')).text()");
                c.ok("browser_run_code_unsafe", json!({"code": fetch}), &["/own as nobody"]);
            },
        );
        c.quit();
        a.ok("browser_snapshot", json!({}), &["/cart as user=ada"]);
        a.quit();
        wait_for_browsers(run, 1);

        let a = run.open("A", SHOP);
        visit(&a, "/orders", "user=ada");
        b.fails("browser_click", json!({"target": "e99"}), &["e99"]);
        a.quit();
        b.quit();
        wait_for_browsers(run, 0);
    });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn chrome_devtools() {
    let server = Server::npx("chrome-devtools-mcp@1.17.0")
        .args(&["--headless", "--executablePath", BROWSER, "--no-usage-statistics"])
        .env("CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS", "1");
    with_browser(server).compare(|run| {
        let (a, b) = (run.open("A", SHOP), run.open("B", BLOG));
        a.ok("list_pages", json!({}), &["about:blank"]);
        b.fails("list_pages", json!({}), &["already running"]);
        a.quit();
        wait_for_browsers(run, 0);

        b.ok("new_page", json!({"url": format!("{SITE}/posts")}), &["/posts"]);
        b.ok("take_snapshot", json!({"pageId": 2, "filePath": b.path("page.txt")}), &["page.txt"]);
        let c = run.open("C", SHOP);
        c.fails("list_pages", json!({}), &["already running"]);
        let a = run.open("A", SHOP);
        c.quit();
        b.ok("evaluate_script", json!({"pageId": 2, "function": "() => document.title"}), &["/posts as"]);
        b.quit();
        wait_for_browsers(run, 0);

        a.ok("list_pages", json!({}), &["about:blank"]);
        a.quit();
        wait_for_browsers(run, 0);
    });
}
