//! Servers that work on a project's code.

use yard_testkit::http::Head;
use yard_testkit::json;

use crate::real_comparison::harness::loopback::{Response, SITE};
use crate::real_comparison::harness::{SHOP, Server};

#[test]
#[ignore = "scripts/compare runs it"]
fn serena() {
    // One dependency is built from source, and serena runs its language server with `uvx`.
    const INDEX: &[&str] = &["serena-agent==2.1.0", "setuptools", "pyright==1.1.403"];
    Server::uvx_as(INDEX, &["--from", INDEX[0], "serena", "start-mcp-server"])
        .args(&["--context", "claude-code", "--project-from-cwd", "--open-web-dashboard", "false"])
        .env("SERENA_USAGE_REPORTING", "false")
        .file("shop/main.py", "def run_shop():\n    pass\n")
        .file("blog/main.py", "def run_blog():\n    pass\n")
        .file("shop/.git/HEAD", "ref: refs/heads/main\n")
        .file("blog/.git/HEAD", "ref: refs/heads/main\n")
        // Without these, the first start says that it made them, and behind the hub that may be the one that lists.
        .file("blog/.serena/project.yml", "project_name: blog\nlanguage_servers: [python]\n")
        .file("shop/.serena/project.yml", "project_name: shop\nlanguage_servers: [python]\n")
        .unstable_files(&["/.serena/cache"])
        .varying(&["session id is `%"])
        .compare(|run| {
            run.take_turns(|session| {
                let project = format!("at {}", session.path("").display());
                let manual = session.ok("initial_instructions", json!({}), &[&project]);
                let id = manual.split("session id is `").nth(1).and_then(|rest| rest.split('`').next());
                let repl = |code: &str, part: &str| {
                    session.ok("serena_repl", json!({"session": id, "code": code}), &[part]);
                };
                repl("s.lsp.get_symbols_overview('main.py')", &format!("run_{}", session.folder));
                repl(&format!("s.mem.write_memory('by_{}', 'Hello')", session.name), "by_");
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn analyzer() {
    Server::uvx(&["mcp-server-analyzer==0.4.1"])
        .file(
            "shop/bin/ruff",
            "#!/bin/sh\necho 'This is not the ruff that the server came with' >&2; exit 2\n",
        )
        .file("shop/ruff.toml", "format.quote-style = 'single'\n")
        .unstable_files(&["/.ruff_cache"])
        .file("blog/ruff.toml", "format.quote-style = 'double'\n")
        .compare(|run| {
            run.take_turns(|session| {
                session.ok("ruff-check", json!({"code": "import os\n"}), &["F401"]);
                let quoted = if session.folder == SHOP { "x = 'y'" } else { r#"x = \"y\""# };
                session.ok("ruff-format", json!({"code": "x='y'", "config_path": "ruff.toml"}), &[quoted]);
                session.fails("ruff-check", json!({}), &["code"]);
            });
        });
}

/// `/FOLDER/registry.json` has one component, named after the folder.
fn component_registry(head: &Head, _: &str) -> Response {
    let path = head.words[1].split('?').next().unwrap();
    let Some(name) = path[1..].strip_suffix("/registry.json") else { return Response::not_found() };
    let item = json!({"name": format!("{name}-card"), "type": "registry:ui", "description": "A card"});
    Response::json(json!({"name": name, "homepage": SITE, "items": [item]}))
}

#[test]
#[ignore = "scripts/compare runs it"]
fn shadcn() {
    let components = |folder| {
        let settings = json!({
            "style": "new-york",
            "tailwind": {"config": "", "css": "app.css", "baseColor": "neutral", "cssVariables": true},
            "aliases": {"components": "@/components", "utils": "@/lib/utils"},
            "registries": {"@own": format!("{SITE}/{folder}/{{name}}.json")},
        });
        settings.to_string()
    };
    let tsconfig = r#"{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["./*"]}}}"#;
    Server::npx("shadcn@4.24.4")
        .args(&["mcp"])
        .env("REGISTRY_URL", SITE)
        .stand_in(component_registry)
        .file("shop/components.json", &components("shop"))
        .file("blog/components.json", &components("blog"))
        .file("shop/tsconfig.json", tsconfig)
        .file("blog/tsconfig.json", tsconfig)
        .compare(|run| {
            run.take_turns(|session| {
                session.ok("get_project_registries", json!({}), &["@own"]);
                let card = format!("{}-card", session.folder);
                session.ok("list_items_in_registries", json!({"registries": ["@own"]}), &[&card]);
                session.fails("view_items_in_registries", json!({"items": ["@own/missing"]}), &["missing"]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn next_devtools() {
    Server::npx("next-devtools-mcp@0.4.0")
        .env("NEXT_TELEMETRY_DISABLED", "1")
        .file("shop/package.json", r#"{"dependencies": {"next": "16.0.0"}}"#)
        .file("blog/package.json", r#"{"dependencies": {"next": "15.0.0"}}"#)
        .compare(|run| {
            run.take_turns(|session| {
                let version = if session.folder == SHOP { "16.0.0" } else { "15.0.0" };
                session.ok("nextjs_docs", json!({"topic": "routing"}), &[version]);
            });
        });
}

#[test]
#[ignore = "scripts/compare runs it"]
fn task_master() {
    let tasks = |folder| {
        let task = |id| {
            json!({
                "id": id, "title": format!("Step {id} of the {folder}"), "description": "Do it", "details": "",
                "testStrategy": "", "status": "pending", "priority": "high", "dependencies": [], "subtasks": [],
            })
        };
        json!({"master": {"tasks": [task(1), task(2)]}}).to_string()
    };
    Server::npx("task-master-ai@0.43.1")
        .env("ANTHROPIC_API_KEY", "sk-not-a-key")
        .ignores_end_of_input()
        .file("shop/.taskmaster/tasks/tasks.json", &tasks("shop"))
        .file("blog/.taskmaster/tasks/tasks.json", &tasks("blog"))
        .compare(|run| {
            run.take_turns(|session| {
                let root = session.path("");
                session.ok(
                    "next_task",
                    json!({"projectRoot": root}),
                    &[&format!("of the {}", session.folder)],
                );
                session.ok("set_task_status", json!({"projectRoot": root, "id": "1", "status": "done"}), &[]);
                session.ok("get_tasks", json!({"projectRoot": root, "status": "done"}), &["Step 1"]);
            });
        });
}
