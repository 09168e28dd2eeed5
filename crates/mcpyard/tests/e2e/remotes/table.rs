//! One table of servers that bend the specification. The real TypeScript SDK uses each, alone and behind the hub.

use std::fs;
use std::path::Path;
use std::time::Duration;

use yard_testkit::third_party::{npm, repository, tool};
use yard_testkit::{Running, Value, at_once, offline};

use crate::yard;

/// The rows that the SDK fails alone. They are checked too, as that shows each row to be the fault that it claims.
const SDK_FAILS: &str = include_str!("sdk_fails.txt");
const LANES: usize = 4;

/// What `run.js` prints, in a yard of its own.
fn run(node: &Path, modules: &Path, arguments: &[&str]) -> Value {
    let yard = yard();
    std::os::unix::fs::symlink(modules, yard.path("node_modules")).unwrap();
    yard.write("package.json", r#"{"type": "module"}"#);
    for file in repository().join("crates/mcpyard/tests/e2e/remotes").read_dir().unwrap() {
        let file = file.unwrap();
        yard.write(file.file_name(), fs::read(file.path()).unwrap());
    }
    yard.configure("");
    let mut command = yard.program(node);
    command.arg("run.js").args(arguments).env("MCPYARD_CONFIG", yard.config());
    Running::start(&mut command).finish_within(Duration::from_mins(3)).success().json()
}

#[test]
#[ignore = "scripts/test-long runs it"]
fn the_hub_reaches_every_server_that_the_typescript_sdk_does_and_more() {
    let node = tool("node26").join("node");
    let modules = npm(&["@modelcontextprotocol/client@2.6.0"]).join("node_modules");
    offline(|| {
        let table = run(&node, &modules, &[]);
        let rows = table.as_array().unwrap();
        let fault_of = |row: &Value| {
            let name = row["name"].as_str().unwrap();
            let outcome = run(&node, &modules, &[name, env!("CARGO_BIN_EXE_mcpyard")]);
            let sdk_fails = SDK_FAILS.lines().any(|failed| failed == name);
            let is_as_expected = outcome["hub"].is_null() && outcome["sdk"].is_string() == sdk_fails;
            (!is_as_expected).then(|| format!("{name}: {outcome}"))
        };
        let lane = |lane| rows.iter().skip(lane).step_by(LANES).filter_map(fault_of).collect::<Vec<_>>();
        let faults = at_once(LANES, lane).concat();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
        let reported = rows.iter().filter(|row| row["reported"].is_string()).count();
        println!(
            "{} rows, {reported} from trackers. The SDK fails {}.",
            rows.len(),
            SDK_FAILS.lines().count()
        );
        assert!(reported >= 20);
    });
}
