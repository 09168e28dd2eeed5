//! A project's own servers, in its `.mcpyard.yaml`.

use std::fs;
use std::path::Path;

use yard_testkit::{Client, Era, Output, Running, Value, Yard, assert_mentions, json, wait_until};

use crate::yard;

fn run_in(yard: &Yard, folder: &Path, arguments: &[&str]) -> Output {
    Running::start(yard.command(arguments).current_dir(folder)).finish()
}

fn ok_in(yard: &Yard, folder: &Path, arguments: &[&str]) -> String {
    let output = run_in(yard, folder, arguments);
    assert_eq!(output.code, Some(0), "{output:#?}");
    output.stdout
}

fn connect_in(yard: &Yard, folder: &Path) -> Client {
    Client::stdio(yard.command(&["connect"]).current_dir(folder), Era::Legacy)
}

/// Gives the project a server `db` that has this MODE.
fn give_db(yard: &Yard, folder: &Path, mode: &str) {
    let entry = yard.mock("db", json!({})).entry_with(json!({"env": {"MODE": mode, "TOKEN": "${TOKEN:-}"}}));
    yard.write(folder.join(".mcpyard.yaml"), json!({"servers": {"db": entry}}).to_string());
}

fn db_of(yard: &Yard, folder: &Path) -> Value {
    connect_in(yard, folder).json("db-whoami", json!({}))
}

#[test]
fn nothing_runs_before_trust_or_after_an_edit_and_sessions_are_told() {
    let yard = yard();
    let own = yard.mock("own", json!({}));
    yard.servers(json!({"own": own.entry()}));
    yard.write(yard.config().with_file_name(".env"), "TOKEN=s3cret-value\n");
    let shop = yard.folder("shop");
    give_db(&yard, &shop, "first");
    let client = connect_in(&yard, &yard.folder("shop/src"));
    assert_mentions(&client.greeting["instructions"], &["mcpyard trust"]);
    assert!(client.tools().iter().all(|tool| tool.starts_with("own-")));
    assert_mentions(run_in(&yard, &shop, &["connect", "--server", "db"]).stderr, &["mcpyard trust"]);
    let declined = run_in(&yard, &shop, &["trust"]);
    assert_mentions(&declined.stdout, &["MODE: first", "TOKEN (in your .env)", "Sandbox: the guard only"]);
    assert!(declined.code == Some(1) && !declined.stdout.contains("s3cret"));
    assert_eq!(yard.status()["servers"].as_array().unwrap().len(), 1);

    ok_in(&yard, &shop, &["trust", "--yes"]);
    client.expect("notifications/tools/list_changed");
    assert_eq!(client.json("db-whoami", json!({}))["cwd"], shop.to_str().unwrap());
    assert_eq!(yard.server("db@shop")["project"], shop.to_str().unwrap());
    assert_mentions(ok_in(&yard, &shop, &["tools", "db"]), &["db-whoami"]);
    assert_mentions(ok_in(&yard, &shop, &["call", "db-whoami"]), &["first"]);
    assert!(!yard.connect(Era::Legacy, &[]).tools().iter().any(|tool| tool.starts_with("db")));
    assert_mentions(yard.error(&["connect", "--server", "db@shop"]), &["no server named"]);

    give_db(&yard, &shop, "second");
    assert!(!client.tools().contains(&"db-whoami".into()));
    assert_mentions(ok_in(&yard, &shop, &["trust", "--yes"]), &["db (changed)"]);
    assert_eq!(db_of(&yard, &shop)["env"]["MODE"], "second");
    ok_in(&yard, &shop, &["trust", "--revoke"]);
    wait_until("the server is gone", || !client.tools().contains(&"db-whoami".into()));
}

#[test]
fn removing_an_entry_that_was_copied_to_a_project_keeps_the_secret_that_the_copy_reads() {
    let yard = yard();
    let entry = yard.mock("db", json!({})).entry_with(json!({"env": {"TOKEN": "${MCPYARD_DB_TOKEN}"}}));
    yard.servers(json!({"db": entry}));
    yard.write(yard.config().with_file_name(".env"), "MCPYARD_DB_TOKEN=kept-value\nMCPYARD_DB_OLD=unused\n");
    let shop = yard.folder("shop");
    yard.write(shop.join(".mcpyard.yaml"), json!({"servers": {"db": entry}}).to_string());
    ok_in(&yard, &shop, &["trust", "--yes"]);
    assert_mentions(yard.ok(&["remove", "db"]), &["Removed from .env: MCPYARD_DB_OLD."]);
    assert_eq!(db_of(&yard, &shop)["env"]["TOKEN"], "kept-value");
}

#[test]
fn each_project_has_its_own_db_which_goes_before_the_users_even_while_untrusted() {
    let yard = yard();
    yard.servers(json!({"db": yard.mock("users", json!({})).entry_with(json!({"env": {"MODE": "users"}}))}));
    let [one, other] = ["work/shop", "play/shop"].map(|path| yard.folder(path));
    for (folder, mode) in [(&one, "one"), (&other, "other")] {
        give_db(&yard, folder, mode);
        assert_mentions(run_in(&yard, folder, &["connect", "--server", "db"]).stderr, &["mcpyard trust"]);
        ok_in(&yard, folder, &["trust", "--yes"]);
    }
    yard.ok(&["stop"]);
    let modes = [&one, &other, &yard.home()].map(|folder| db_of(&yard, folder)["env"]["MODE"].take());
    assert_eq!(modes, ["one", "other", "users"]);
    assert_mentions(yard.ok(&["status"]), &["db@shop ", "db@shop-2 "]);
    give_db(&yard, &one, "edited");
    assert_eq!(connect_in(&yard, &one).tools(), [""; 0]);
}

#[test]
fn trust_holds_in_each_worktree_but_not_in_a_folder_that_claims_to_be_one() {
    let yard = yard();
    let [main, linked] = yard.repository("shop");
    let impostor = yard.folder("download");
    fs::copy(linked.join(".git"), impostor.join(".git")).unwrap();
    for folder in [&main, &linked, &impostor] {
        give_db(&yard, folder, "first");
    }
    ok_in(&yard, &linked, &["trust", "--yes"]);
    for folder in [&main, &linked] {
        assert_eq!(db_of(&yard, folder)["cwd"], folder.to_str().unwrap());
    }
    assert_eq!(connect_in(&yard, &impostor).tools(), [""; 0]);

    give_db(&yard, &linked, "branch");
    ok_in(&yard, &linked, &["trust", "--yes"]);
    assert_eq!([&main, &linked].map(|it| db_of(&yard, it)["env"]["MODE"].take()), ["first", "branch"]);
}

#[test]
fn the_main_worktree_keeps_its_server_through_a_branchs_edit_a_merge_a_rename_and_a_move() {
    let yard = yard();
    let [main, linked] = yard.repository("shop");
    let server_in = |folder: &Path, own: &str| {
        let status: Value = serde_json::from_str(&ok_in(&yard, folder, &["status", own, "--json"])).unwrap();
        status["servers"][0]["name"].clone()
    };
    for (folder, mode) in [(&main, "first"), (&linked, "branch")] {
        give_db(&yard, folder, mode);
        ok_in(&yard, folder, &["trust", "--yes"]);
    }
    assert_eq!([server_in(&main, "db"), server_in(&linked, "db")], ["db@shop", "db@shop~2"]);
    give_db(&yard, &main, "branch");
    assert_eq!([server_in(&main, "db"), server_in(&linked, "db")], ["db@shop"; 2]);

    ok_in(&yard, &main, &["trust", "--yes"]);
    yard.write(yard.data().join("work/db@shop/rows"), "kept");
    let file = main.join(".mcpyard.yaml");
    yard.write(&file, fs::read_to_string(&file).unwrap().replacen(r#""db""#, r#""pg""#, 1));
    ok_in(&yard, &main, &["trust", "--yes"]);
    assert_eq!([server_in(&main, "pg"), server_in(&linked, "db")], ["pg@shop"; 2]);
    assert!(yard.data().join("work/pg@shop/rows").exists());

    let moved = yard.path("store");
    fs::rename(&main, &moved).unwrap();
    ok_in(&yard, &moved, &["trust", "--yes"]);
    assert_eq!(server_in(&moved, "pg"), "pg@shop");
    let key = ["key", "create", "k", "--workspace", moved.to_str().unwrap(), "--servers", "pg"];
    assert_mentions(format!("{:?}", yard.run(&key)), &["pg: "]);
    fs::remove_dir_all(&moved).unwrap();
    yard.ok(&["trust", "--revoke", moved.to_str().unwrap()]);
    assert_eq!(yard.status()["servers"], json!([]));
}

#[test]
fn a_project_file_with_the_hubs_settings_is_refused() {
    let yard = yard();
    let shop = yard.folder("shop");
    for (text, cause) in [
        ("secrets:\n  A: { command: [id] }\n", "has only `servers`"),
        ("servers:\n  a: { command: id, projects: [/] }\n", "Remove its `projects`"),
    ] {
        yard.write(shop.join(".mcpyard.yaml"), text);
        assert_mentions(run_in(&yard, &shop, &["trust", "--yes"]).stderr, &[".mcpyard.yaml", cause]);
    }
}

#[test]
fn add_writes_no_secret_and_no_local_path() {
    let yard = yard();
    let [shop, _] = yard.repository("shop");
    yard.script(shop.join("tools/db").to_str().unwrap(), &yard.mock("db", json!({})).exec_line());
    let data = format!("DATA={}/db", yard.home().display());
    let add = ["add", "--project", "db", "-e", "API_TOKEN=s3cret", "-e", &data, "--", "./db"];
    assert_mentions(ok_in(&yard, &shop.join("tools"), &add), &["SHOP_DB_API_TOKEN", "db-whoami"]);
    let text = fs::read_to_string(shop.join(".mcpyard.yaml")).unwrap();
    assert_mentions(&text, &["${project}/tools/db", "${HOME}/db", "${SHOP_DB_API_TOKEN}"]);
    assert_eq!(db_of(&yard, &shop)["env"]["API_TOKEN"], "s3cret");

    assert_eq!(run_in(&yard, &shop, &["add", "--project", "broken", "--", "false"]).code, Some(1));
    assert_eq!(fs::read_to_string(shop.join(".mcpyard.yaml")).unwrap(), text);
    ok_in(&yard, &shop, &["remove", "--project", "db"]);
    assert_eq!(yard.status()["servers"], json!([]));
}

#[cfg(target_os = "linux")]
#[test]
fn a_fresh_clone_goes_from_trust_to_claude_code_with_its_tools_and_so_does_a_worktree() {
    use yard_testkit::third_party::run;
    use yard_testkit::{Agent, mock_server, offline};

    Agent::ClaudeCode.install();
    mock_server();
    offline(|| {
        let author = yard();
        let origin = author.folder("shop");
        let git = |folder: &Path, arguments: &[&str]| {
            let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
            run(author.program("git").current_dir(folder).args(identity).args(arguments));
        };
        let server = author.script("shop/server", &author.mock("db", json!({"tools": ["echo"]})).exec_line());
        let entry = json!({"command": server, "env": {"API_TOKEN": "s3cret"}});
        author.write("shop/.mcp.json", json!({"mcpServers": {"db": entry}}).to_string());
        git(&origin, &["init"]);
        ok_in(&author, &origin, &["import", "--project", ".mcp.json", "--yes"]);
        for file in [".mcp.json", ".mcpyard.yaml"] {
            let text = fs::read_to_string(origin.join(file)).unwrap();
            assert!(!text.contains("s3cret") && !text.contains(author.path("").to_str().unwrap()), "{text}");
        }
        git(&origin, &["add", "."]);
        git(&origin, &["commit", "-m", "Servers"]);

        let mate = yard().with_first_on_path(Path::new(env!("CARGO_BIN_EXE_mcpyard")).parent().unwrap());
        let (clone, worktree) = (mate.path("clone"), mate.path("worktree"));
        git(&origin, &["clone", ".", clone.to_str().unwrap()]);
        assert_mentions(ok_in(&mate, &clone, &["trust", "--yes"]), &["SHOP_DB_API_TOKEN (not set)"]);
        mate.write(mate.config().with_file_name(".env"), "SHOP_DB_API_TOKEN=own\n");
        git(&clone, &["worktree", "add", worktree.to_str().unwrap()]);
        for folder in [&clone, &worktree] {
            assert_eq!(Vec::from_iter(Agent::ClaudeCode.tools_in(&mate, folder)), ["mcp__db__echo"]);
        }
    });
}
