//! What a package finds on its PATH, and what runs the package itself.

use yard_testkit::json;

use super::{Stage, on_both_registries};

on_both_registries!(its_own_programs_come_first_then_the_sessions_but_its_runtime_stays);

fn its_own_programs_come_first_then_the_sessions_but_its_runtime_stays(stage: Stage) {
    let run = stage.pick(
        "globalThis.library = String(require('node:child_process').execSync('helper; hook'));",
        "import subprocess\nlibrary = subprocess.check_output('helper; hook', shell=True, text=True)",
    );
    let share = stage.pick("", "import builtins; builtins.library = library");
    let helper = stage.pick("console.log('own')", "print('own')");
    stage.registry.publish(stage.bare_release("helper", "1.0.0").program("helper", helper));
    let source = format!("{run}\n{share}\n{}", stage.source());
    stage.registry.publish(stage.release("2.0.0").program("notes", &source).depends_on("helper", ">=1"));
    for (program, body) in [("helper", "echo session"), ("hook", "echo hook"), ("python3", "exit 9")] {
        stage.script(&format!("session/{program}"), body);
    }
    // It can run the helper, but not the server.
    let real = yard_testkit::third_party::tool("node26").join("node");
    stage.script("session/node", &format!("case $1 in */helper) exec '{}' \"$@\";; esac", real.display()));
    stage.ok(&["status"]);

    let client =
        stage.connect_with(&[("PATH", &format!("{}:/usr/bin:/bin", stage.path("session").display()))]);
    assert_eq!(client.json("notes-about", json!({}))["library"], "own\nhook\n");
}
