use yard_testkit::process::Signal;
use yard_testkit::{Era, Running, assert_mentions, json, mock_server, wait_until};

use super::{CLAUDE, give, read, run_with_input};
use crate::yard;

const FILE: &str =
    "# Mine\nservers:\n  old:  # rarely used\n    command: ${OLD_SERVER}\n    enabled: false\n";

fn mock_path() -> &'static str {
    mock_server().to_str().unwrap()
}

#[test]
fn add_lists_once_and_remove_leaves_the_file_as_it_was() {
    let yard = yard();
    yard.configure(FILE);
    let (mock, session) = (yard.mock("a", json!({})), yard.connect(Era::Legacy, &[]));
    let added = yard.ok(&[
        "add",
        "a",
        "-e",
        "API_TOKEN=s3cret",
        "-e",
        "MODE=${MODE:-read}",
        "--",
        mock_path(),
        &mock.argument(),
    ]);
    assert_mentions(&added, &["a-echo", "tokens", "MCPYARD_A_API_TOKEN"]);
    assert_eq!(mock.starts().len(), 1);
    let written = read(yard.config());
    assert!(
        written.starts_with(FILE) && !written.contains("s3cret") && !added.contains("s3cret"),
        "{written}"
    );
    let env = &session.json("a-whoami", json!({}))["env"];
    assert_eq!([&env["API_TOKEN"], &env["MODE"]], ["s3cret", "read"]);

    give(&yard, CLAUDE, json!({"mine": {"command": "/bin/mcpyard", "args": ["connect", "--server", "a"]}}));
    assert_mentions(yard.run(&["remove", "a"]).success().stderr, &["mine in Claude Code still runs it"]);
    assert_eq!([read(yard.config()), read(yard.config().with_file_name(".env"))], [FILE, ""]);
    assert!(session.tools().is_empty());
}

#[test]
fn a_server_that_does_not_come_up_is_explained_and_not_left_behind() {
    let yard = yard();
    yard.configure(FILE);
    let mock = yard.mock("a", json!({"stderr": "no database\n", "exitAtStart": 3}));
    let arguments = ["add", "a", "-e", "API_TOKEN=s3cret", "--", mock_path(), &mock.argument()];
    assert_mentions(yard.error(&arguments), &["no database", "a was not added"]);
    assert_eq!([read(yard.config()), read(yard.config().with_file_name(".env"))], [FILE, ""]);
    assert_eq!(yard.status()["servers"].as_array().unwrap().len(), 1);

    yard.ok(&[&["add", "--keep"], &arguments[1..]].concat());
    assert_eq!(yard.server("a")["state"], "failed");
}

#[test]
fn neither_a_stored_list_nor_an_old_switch_decides_for_a_new_entry() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let add = ["add", "a", "--", mock_path(), &mock.argument()];
    for step in [&add[..], &["disable", "a"], &["remove", "a"], &add, &["remove", "a"]] {
        yard.ok(step);
    }
    mock.set("exitAtStart", json!(1));
    assert_mentions(yard.error(&add), &["a was not added"]);
}

#[test]
fn an_interrupted_add_leaves_nothing() {
    let yard = yard();
    yard.configure(FILE);
    let mock = yard.mock("a", json!({"startGate": yard.path("never")}));
    let mut add = Running::start(&mut yard.command(&["add", "a", "--", mock_path(), &mock.argument()]));
    wait_until("the server is starting", || !mock.starts().is_empty());
    add.signal(Signal::INT);
    add.finish().failure();
    assert_eq!(read(yard.config()), FILE);
}

#[test]
fn relative_paths_keep_their_meaning() {
    let yard = yard();
    yard.script("server.sh", &yard.mock("a", json!({})).exec_line());
    yard.ok(&["add", "a", "--", "./server.sh", ".", "server.sh", "home"]);
    let args = yard.connect(Era::Legacy, &[]).json("a-whoami", json!({}))["args"].to_string();
    assert_mentions(yard.redact(&args), &[r#""[ROOT]","[ROOT]/server.sh","home""#]);
}

#[test]
fn a_url_and_a_readmes_snippet_are_added() {
    let yard = yard();
    let remote = yard.mock("far", json!({"requireHeaders": {"x-api-key": "s3cret"}})).listen();
    assert_mentions(yard.ok(&["add", "far", "--url", &remote.url, "-H", "X-Api-Key: s3cret"]), &["far-echo"]);
    let snippet =
        format!("```json\n{:#}\n```\n", json!({"mcpServers": {"near": yard.mock("a", json!({})).entry()}}));
    assert_mentions(run_with_input(&yard, &["add"], &snippet).success().stdout, &["near-echo"]);
    assert_mentions(run_with_input(&yard, &["add", "other"], &snippet).success().stdout, &["other-echo"]);
    assert!(!read(yard.config()).contains("s3cret"));
}

#[test]
fn mistakes() {
    let yard = yard();
    yard.configure(FILE);
    let mistakes: [&[&str]; 9] = [
        &["add", "a"],
        &["add", "old", "--", "x"],
        &["add", "my server", "--", "x"],
        &["add", "a", "--npm", "left-pad@^1"],
        &["add", "a", "--url", "example.test/mcp"],
        &["add", "a", "-e", "s3cret", "--", "x"],
        &["add", "a", "-e", "TOKEN=${UNSET}", "--", "x"],
        &["add", "a", "--", "no-such-program"],
        &["remove", "a"],
    ];
    insta::assert_snapshot!(
        mistakes.map(|words| format!("$ {}\n{}", words.join(" "), yard.error(words))).join("\n")
    );
    assert_eq!(read(yard.config()), FILE);
}

#[test]
fn adds_at_once_each_succeed_or_leave_nothing() {
    let yard = yard();
    let good = yard.script("bin/good", &yard.mock("a", json!({})).exec_line());
    let outcomes = yard_testkit::at_once(10, |number| {
        let (name, secret) = (format!("s{number}"), format!("API_TOKEN=value-number-{number}"));
        yard.run(&[
            "add",
            &name,
            "-e",
            &secret,
            "--",
            if number < 8 { good.to_str().unwrap() } else { "false" },
        ])
    });
    let (file, dotenv) = (read(yard.config()), read(yard.config().with_file_name(".env")));
    for (number, outcome) in outcomes.iter().enumerate() {
        let found = [
            outcome.code == Some(0),
            file.contains(&format!("s{number}:")),
            dotenv.contains(&format!("number-{number}")),
        ];
        assert_eq!(found, [number < 8; 3], "{outcome:?}");
    }
}

#[test]
fn remove_takes_replaced_secrets_too_but_none_that_another_entry_or_a_comment_names() {
    let yard = yard();
    yard.configure(
        "servers:\n  a: { command: x, args: ['${MCPYARD_A_TOKEN_2}', '${MCPYARD_OLD_NAME_KEY}', '${SHELLS}'] }\n  \
         a-b: { command: x }\n  # a-c: { command: x, args: ['${MCPYARD_A_C_KEY}'] }\n",
    );
    let staying = "SHELLS=1\nMCPYARD_A_B_KEY=1\nMCPYARD_A_C_KEY=1\n";
    let going = "MCPYARD_A_TOKEN=1\nMCPYARD_A_TOKEN_2=1\nMCPYARD_OLD_NAME_KEY=1\n";
    let dotenv = yard.write(yard.config().with_file_name(".env"), format!("{going}{staying}"));
    yard.ok(&["remove", "a"]);
    assert_eq!(read(dotenv), staying);
}

#[test]
fn add_takes_a_claude_command_or_toml_and_says_which_clients_get_the_server() {
    let yard = yard();
    let (program, argument) = (mock_path(), yard.mock("a", json!({})).argument());
    let line = format!("claude mcp add a -- '{program}' '{argument}'");
    assert_mentions(yard.ok(&["add", &line]), &["a-echo", "No client on this machine gets it yet"]);

    yard.ok(&["setup", "cursor"]);
    yard.ok(&["setup", "codex", "--servers", "a", "--search"]);
    let toml = format!("[mcp_servers.b]\ncommand = {program:?}\nargs = [{argument:?}]\n");
    assert_mentions(
        run_with_input(&yard, &["add"], &toml).success().stdout,
        &["b-echo", "These clients get it: Cursor.", "`mcpyard setup codex --servers a,b --search`"],
    );
}

#[test]
fn a_snippet_that_is_switched_off_is_added_so_and_never_run() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let snippet = json!({"a": mock.entry_with(json!({"disabled": true}))}).to_string();
    assert_mentions(run_with_input(&yard, &["add"], &snippet).success().stdout, &["switched off"]);
    assert!(yard.connect(Era::Legacy, &[]).tools().is_empty() && mock.starts().is_empty());
}

#[test]
fn a_placeholder_is_asked_for_at_a_terminal_and_reported_elsewhere() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    let add = ["add", "a", "--", mock_path(), &mock.argument(), "<YOUR_TOKEN>"];
    assert_mentions(yard.error(&add), &["a was not added", "a placeholder stands in argument 2"]);
    assert!(!yard.config().exists());

    let in_terminal = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", env!("CARGO_BIN_EXE_mcpyard")];
    let mut running = Running::start(yard.program("python3").args(in_terminal).args(add));
    wait_until("it asks", || running.stdout().contains("<YOUR_TOKEN> in argument 2"));
    running.write(b"swordfish\n").unwrap();
    wait_until("it is added", || running.stdout().contains("a-echo"));
    running.finish();
    assert!(!read(yard.config()).contains("swordfish"));
    assert_mentions(yard.ok(&["call", "a-whoami"]), &["swordfish"]);
}
