use std::os::unix::fs::MetadataExt;

use yard_testkit::{AuthServer, Client, Era, Running, assert_mentions, json};

use super::{CLAUDE, CURSOR, command_of, entry, give, launch, read, run_with_input};
use crate::yard;

#[test]
fn a_server_keeps_its_names_folder_and_secret_and_undo_restores_every_byte() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let original = mock.entry_with(json!({"env": {"API_TOKEN": "s3cret"}}));
    let commented = format!("// mine\r\n{{\"mcpServers\": {{\r\n\t\"same\": {original}, // works\r\n}},}}");
    yard.write(CURSOR, &commented);
    let claude = give(&yard, CLAUDE, json!({"a": original}));
    let tools = launch(&yard, CLAUDE, "a").tools();

    let said = yard.ok(&["import", "--yes"]);
    assert!(!said.contains("s3cret"), "{said}");
    assert_eq!(yard.status()["servers"].as_array().unwrap().len(), 1);
    let dotenv = yard.config().with_file_name(".env");
    assert_eq!(dotenv.metadata().unwrap().mode() & 0o777, 0o600);
    let files = || [yard.path(CLAUDE), yard.path(CURSOR), yard.config(), dotenv.clone()].map(read);
    let imported = files();
    assert_eq!(imported.each_ref().map(|text| text.contains("s3cret")), [false, false, false, true]);
    assert_mentions(&imported[1], &["// mine\r\n", "// works", "connect"]);

    let project = yard.folder("project");
    let client =
        Client::stdio(command_of(&yard, &entry(&yard, CLAUDE, "a")).current_dir(&project), Era::Legacy);
    assert_eq!(client.tools(), tools);
    let whoami = client.json("whoami", json!({}));
    assert_eq!([&whoami["cwd"], &whoami["env"]["API_TOKEN"]], [project.to_str().unwrap(), "s3cret"]);

    assert_mentions(yard.ok(&["import", "--yes"]), &["Nothing to import"]);
    assert_eq!(files(), imported);
    yard.ok(&["import", "--undo"]);
    assert_eq!(files()[..2], [claude, commented]);
    assert_eq!(yard.status()["servers"], json!([]));
}

#[test]
fn nothing_changes_without_a_yes() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let before = give(&yard, CLAUDE, json!({"a": mock.entry()}));
    for answer in ["", "\n", "n\n"] {
        let refused = run_with_input(&yard, &["import"], answer).failure();
        assert_mentions(refused.stdout + &refused.stderr, &["a in Claude Code", "--yes"]);
    }
    yard.ok(&["import", "--dry-run"]);
    assert!(read(yard.path(CLAUDE)) == before && !yard.config().exists() && mock.starts().is_empty());
    run_with_input(&yard, &["import"], "y\n").success();
    assert_eq!(entry(&yard, CLAUDE, "a")["args"], json!(["connect", "--server", "a"]));
}

#[test]
fn what_fails_or_cannot_be_carried_over_is_left_alone_and_reported() {
    let yard = yard();
    let broken = yard.mock("broken", json!({"stderr": "no database\n", "exitAtStart": 1})).entry();
    let helped = json!({"type": "http", "url": "http://127.0.0.1:1/mcp", "headersHelper": "get-headers"});
    give(
        &yard,
        CLAUDE,
        json!({"broken": broken, "helped": helped, "good": yard.mock("a", json!({})).entry()}),
    );
    yard.write(CURSOR, "{ not JSON");
    let said = yard.run(&["import", "--yes"]).success();
    assert_mentions(
        said.stdout + &said.stderr,
        &["no database", "headersHelper", "mcp.json, line 1", "Left alone: 2"],
    );
    assert_eq!([entry(&yard, CLAUDE, "broken"), entry(&yard, CLAUDE, "helped")], [broken, helped]);
    assert!(!read(yard.config()).contains("broken"));
    assert_mentions(yard.error(&["import", "--yes"]), &["no entry was rewritten"]);
}

#[test]
fn inherited_variables_are_pointed_out_and_passed_when_wanted() {
    let yard = yard().with_env("SSH_AUTH_SOCK", "/agent").with_env("AWS_PROFILE", "work");
    give(&yard, CLAUDE, json!({"a": yard.mock("a", json!({})).entry()}));
    let passed = || {
        let env = launch(&yard, CLAUDE, "a").json("whoami", json!({}))["env"].take();
        yard.ok(&["import", "--undo"]);
        ["AWS_PROFILE", "SSH_AUTH_SOCK"].map(|name| env[name].is_string())
    };
    assert_mentions(yard.ok(&["import", "--yes", "--pass", "AWS_PROFILE"]), &["--pass SSH_AUTH_SOCK"]);
    assert_eq!(passed(), [true, false]);
    run_with_input(&yard, &["import"], "n\ny\ny\n").success();
    assert_eq!(passed(), [false, true]);
}

#[test]
fn a_projects_file_changes_only_when_named_and_other_locations_are_written_in() {
    let yard = yard();
    let before = give(&yard, ".mcp.json", json!({"a": yard.mock("a", json!({})).entry()}));
    assert_mentions(yard.run(&["import", "--yes"]).success().stderr, &[".mcp.json belongs to the project"]);
    assert_eq!(read(yard.path(".mcp.json")), before);

    let elsewhere = ["--config", "other.yaml", "--data-dir", "other data"];
    yard.ok(&[&["import", "--yes", ".mcp.json"], &elsewhere[..]].concat());
    let mut command = command_of(&yard, &entry(&yard, ".mcp.json", "a"));
    assert!(
        Client::stdio(command.current_dir(yard.folder("src")), Era::Legacy).tools().contains(&"echo".into())
    );
    yard.ok(&[&["import", "--undo"], &elsewhere[..]].concat());
    assert_eq!(read(yard.path(".mcp.json")), before);
    yard.ok(&[&["stop"], &elsewhere[..]].concat());
}

#[test]
fn undo_keeps_later_edits_and_can_be_limited_to_one_client() {
    let yard = yard();
    let original = yard.mock("a", json!({})).entry();
    let [_, cursor] = [CLAUDE, CURSOR].map(|file| give(&yard, file, json!({"a": original})));
    yard.ok(&["import", "--yes"]);
    yard.ok(&["import", "--undo", "--client", "cursor"]);
    assert_eq!(read(yard.path(CURSOR)), cursor);
    assert!(!launch(&yard, CLAUDE, "a").tools().is_empty());

    give(&yard, CLAUDE, json!({"a": entry(&yard, CLAUDE, "a"), "later": {"command": "later"}}));
    yard.configure(read(yard.config()).replace("roots: true", "roots: false"));
    assert_mentions(yard.ok(&["import", "--undo"]), &["a stays in the server file"]);
    assert_eq!(
        [entry(&yard, CLAUDE, "a"), entry(&yard, CLAUDE, "later")],
        [original, json!({"command": "later"})]
    );
}

#[test]
fn a_server_that_needs_a_sign_in_is_offered_one() {
    let yard = yard().with_env("BROWSER", "true");
    let (authority, remote) = (AuthServer::start(json!({})), yard.mock("far", json!({})).listen());
    authority.guard(&remote);
    let before = give(&yard, CLAUDE, json!({"far": {"type": "http", "url": authority.resource()}}));
    assert_mentions(yard.run(&["import", "--yes"]).failure().stdout, &["mcpyard login far"]);
    assert_eq!(read(yard.path(CLAUDE)), before);

    let mut import = Running::start(&mut yard.command(&["import"]));
    import.write(b"y\ny\n").unwrap();
    let page = import.stderr_after("To sign in to far, open ");
    import.write(format!("{}\n", authority.approve(&page)).as_bytes()).unwrap();
    import.finish().success();
    assert!(launch(&yard, CLAUDE, "far").tools().contains(&"echo".into()));
}

#[test]
fn an_interrupt_leaves_no_unverified_entry() {
    let yard = yard();
    let mock = yard.mock("a", json!({"startGate": yard.path("never")}));
    let before =
        give(&yard, CLAUDE, json!({"a": mock.entry_with(json!({"env": {"API_TOKEN": "s3cret-value"}}))}));
    let mut import = yard_testkit::Running::start(&mut yard.command(&["import", "--yes"]));
    yard_testkit::wait_until("it is being tried", || !mock.starts().is_empty());
    import.signal(yard_testkit::process::Signal::INT);
    assert_mentions(import.finish().failure().stderr, &["interrupted"]);
    assert_eq!(yard.status()["servers"], json!([]));
    assert_eq!(
        [read(yard.path(CLAUDE)), read(yard.config().with_file_name(".env"))],
        [before, String::new()]
    );
}

#[test]
fn the_plan_shows_masked_arguments_and_only_chooses_entries() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let mut chosen = mock.entry_with(json!({"env": {"DBPASS": "s3cret-1", "UNLOCK": "s3cret-2"}}));
    let args = ["--pwd", "s3cret-3", "root:s3cret-4@tcp(db:3306)/app", "two words"];
    chosen["args"].as_array_mut().unwrap().extend(args.map(Into::into));
    give(&yard, CLAUDE, json!({"a": chosen, "b": mock.entry()}));
    assert_mentions(yard.error(&["import", "--only", "c"]), &["no entry is named c", "a, b"]);

    let said = yard.ok(&["import", "--yes", "--only", "a"]);
    assert_mentions(&said, &[r#"--pwd [secret] [secret] "two words""#]);
    assert!(!(said + &read(yard.config())).contains("s3cret"));
    assert_eq!(entry(&yard, CLAUDE, "b"), mock.entry());
    assert_mentions(launch(&yard, CLAUDE, "a").json("whoami", json!({})), &["s3cret-1", "s3cret-2", args[2]]);

    yard.ok(&["import", "--yes"]);
    yard.ok(&["import", "--undo", "--only", "a"]);
    assert_eq!(entry(&yard, CLAUDE, "a"), chosen);
    assert_eq!(entry(&yard, CLAUDE, "b")["args"][0], "connect");
}

#[test]
fn a_server_with_a_withheld_tool_is_left_alone_and_doctor_names_the_tool() {
    let yard = yard();
    let mock =
        yard.mock("a", json!({"tools": ["echo", {"name": "listy", "inputSchema": {"type": "array"}}]}));
    let before = give(&yard, CLAUDE, json!({"a": mock.entry()}));
    assert_mentions(
        yard.run(&["import", "--yes"]).failure().stdout,
        &["not imported", "`listy` is withheld"],
    );
    assert_eq!(read(yard.path(CLAUDE)), before);
    assert_eq!(yard.status()["servers"], json!([]));

    yard.ok(&["add", "a", "--", mock.entry()["command"].as_str().unwrap(), &mock.argument()]);
    assert_mentions(yard.ok(&["doctor"]), &["warning  server a: the tool `listy` is withheld"]);
}

#[test]
fn op_run_and_its_references_become_secrets_and_undo_takes_them_away() {
    let yard = yard();
    let op = yard.script("tools/op", r#"[ "$1" = read ] && echo "value-of-${2##*/}""#);
    let yard = yard.with_first_on_path(op.parent().unwrap());
    let direct = yard.mock("a", json!({})).entry();
    let wrapped = json!({
        "command": "op",
        "args": ["run", "--", direct["command"], direct["args"][0]],
        "env": {"API_TOKEN": "op://dev/a/token", "REGION": "op://dev/a/region"},
    });
    give(&yard, CLAUDE, json!({"a": wrapped}));
    yard.configure("servers: {}\n");
    assert_mentions(yard.ok(&["import", "--yes"]), &["comes from `op read op://dev/a/token`"]);
    assert!(!yard.config().with_file_name(".env").exists());
    let env = launch(&yard, CLAUDE, "a").json("whoami", json!({}))["env"].take();
    assert_eq!([&env["API_TOKEN"], &env["REGION"]], ["value-of-token", "value-of-region"]);
    yard.ok(&["import", "--undo"]);
    assert!(!read(yard.config()).contains("op://"));
}
