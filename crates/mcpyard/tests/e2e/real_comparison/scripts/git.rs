//! Servers for git repositories.

use yard_testkit::json;

use crate::real_comparison::harness::{BLOG, Run, SHOP, Server, Session};

/// Gives each project a `stamp` program of its own, which only its sessions have on PATH.
fn with_hook_programs(server: Server) -> Server {
    let stamp = |folder| format!("#!/bin/sh\necho stamped by {folder} >> stamps.txt\n");
    server
        .file("home/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
        .file("shop/bin/stamp", &stamp(SHOP))
        .file("blog/bin/stamp", &stamp(BLOG))
}

fn init_repositories(run: &Run) {
    for folder in [SHOP, BLOG] {
        run.shell(
            folder,
            r"git init --initial-branch main; git add .; git commit --message Start
              printf '#!/bin/sh\nstamp\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        );
    }
}

fn edit(run: &Run, session: &Session) {
    run.shell(session.folder, &format!("echo {} >> notes.txt", session.name));
}

#[test]
#[ignore = "scripts/compare runs it"]
fn cyanheads_git() {
    let server = Server::npx("@cyanheads/git-mcp-server@2.15.3")
        .env("MCP_TRANSPORT_TYPE", "stdio")
        .env("MCP_LOG_LEVEL", "info")
        .env("GIT_SIGN_COMMITS", "false")
        .varying(&["ash\": \"%", "ash: \"%", "timestamp\": #", "timestamp: #"]);
    with_hook_programs(server).compare(|run| {
        init_repositories(run);
        run.take_turns(|session| {
            edit(run, session);
            session.ok("git_set_working_dir", json!({"path": session.path("")}), &[]);
            session.ok("git_add", json!({"paths": ["notes.txt"]}), &[]);
            session.ok("git_commit", json!({"message": format!("By {}", session.name)}), &["By "]);
            session.ok("git_status", json!({}), &["stamps.txt"]);
            session.fails("git_checkout", json!({"target": "missing"}), &["missing"]);
        });
    });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn git() {
    let server = Server::uvx(&["mcp-server-git==2026.10.19"]).varying(&["hash %"]);
    with_hook_programs(server).compare(|run| {
        init_repositories(run);
        run.take_turns(|session| {
            edit(run, session);
            session.ok("git_add", json!({"repo_path": ".", "files": ["notes.txt"]}), &[]);
            session.ok("git_commit", json!({"repo_path": ".", "message": session.name}), &["committed"]);
            session.ok("git_status", json!({"repo_path": "."}), &["stamps.txt"]);
            session.fails("git_checkout", json!({"repo_path": ".", "branch_name": "missing"}), &["missing"]);
        });
    });
}
