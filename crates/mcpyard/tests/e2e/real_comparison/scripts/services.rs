//! Servers for web services. Those with a base URL get a stand-in, and the others agree on their errors.

use yard_testkit::http::Head;
use yard_testkit::json;

use crate::real_comparison::harness::Server;
use crate::real_comparison::harness::loopback::{Response, SITE};

/// Repeats the request, so that an answer shows what the server sent, its token too.
fn echo(head: &Head, body: &str) -> Response {
    if head.words[1].contains("missing") {
        return Response::not_found();
    }
    Response::json(json!({"path": head.words[1], "authorization": head.get("authorization"), "body": body}))
}

#[test]
#[ignore = "scripts/compare runs it"]
fn notion() {
    Server::npx("@notionhq/notion-mcp-server@2.7.0")
        .env("NOTION_TOKEN", "ntn_not_a_token")
        .env("BASE_URL", SITE)
        .stand_in(echo)
        .compare(|run| {
            run.take_turns(|session| {
                let sent = ["/v1/search", "ntn_not_a_token", session.folder];
                session.ok("API-post-search", json!({"query": session.folder}), &sent);
                session.ok("API-retrieve-a-page", json!({"page_id": "missing"}), &["No such thing"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn context7() {
    Server::npx("@upstash/context7-mcp@4.7.1")
        .args(&["--api-key", "ctx7sk-not-a-key"])
        .env("CONTEXT7_API_URL", SITE)
        .stand_in(echo)
        .compare(|run| {
            run.take_turns(|session| {
                let query = json!({"libraryId": "/acme/cart", "query": session.folder});
                session.ok("query-docs", query, &["ctx7sk-not-a-key", session.folder]);
                session.fails("query-docs", json!({}), &["libraryId"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn fetch() {
    Server::uvx(&["mcp-server-fetch==2026.10.24"]).args(&["--allow-private-ips"]).stand_in(echo).compare(
        |run| {
            run.take_turns(|session| {
                let page = |path| json!({"url": format!("{SITE}/{path}")});
                session.ok("fetch", page(session.folder), &["authorization", session.folder]);
                session.fails("fetch", page("missing"), &["404"]);
            });
        },
    );
}

#[test]
#[ignore = "scripts/compare runs it"]
fn sentry() {
    // It speaks only HTTPS, and nothing listens there.
    Server::npx("@sentry/mcp-server@4.9.0")
        .env("SENTRY_ACCESS_TOKEN", "sntryu_not_a_token")
        .env("SENTRY_HOST", "127.0.0.1:8443")
        .compare(|run| {
            run.take_turns(|session| {
                session.fails("whoami", json!({}), &["127.0.0.1"]);
                session.fails("get_doc", json!({}), &["path"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn github() {
    // Its host is fixed, so the calls are ones that it refuses by itself.
    Server::npx("@modelcontextprotocol/server-github@2025.4.8")
        .env("GITHUB_PERSONAL_ACCESS_TOKEN", "ghp_not_a_token")
        .compare(|run| {
            run.take_turns(|session| {
                session.fails("get_issue", json!({"owner": session.folder}), &["issue_number"]);
                session.fails("no_such_tool", json!({}), &["no_such_tool"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn aws_documentation() {
    // It too reads only its own hosts.
    Server::uvx(&["awslabs.aws-documentation-mcp-server==1.2.3"])
        .env("FASTMCP_LOG_LEVEL", "ERROR")
        .env("AWS_DOCUMENTATION_PARTITION", "aws")
        .compare(|run| {
            run.take_turns(|session| {
                let url = format!("{SITE}/{}.html", session.folder);
                session.fails("read_documentation", json!({"url": url}), &["supported domains"]);
            });
        });
}
