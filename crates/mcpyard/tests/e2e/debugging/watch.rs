use std::fs;

use yard_testkit::process::wait_gone;
use yard_testkit::{Client, Era, assert_mentions, is_alive, json, wait_until};

use crate::yard;

#[test]
fn an_edit_restarts_the_server_after_its_open_call_and_clients_hear_of_its_tools() {
    let yard = yard();
    let mock = yard.only_mock(
        json!({"tools": ["whoami", "block"]}),
        json!({"cwd": yard.folder("code"), "watch": ["src/**/*.txt"]}),
    );
    yard.write("code/src/first.txt", "1");
    let client = yard.connect(Era::Legacy, &[]);
    assert_eq!(client.tools(), ["a-whoami", "a-block"]);
    let open = client.start_call("a-block", json!({"until": yard.path("go")}));
    let old = mock.wait_call("block");

    client.clear_received();
    mock.set("tools", json!(["whoami", "block", "echo"]));
    yard.write("code/src/new/folder/second.txt", "2");
    client.expect("notifications/tools/list_changed");
    assert_eq!(client.tools(), ["a-whoami", "a-block", "a-echo"]);
    assert!(is_alive(old));
    yard.write("go", "");
    let reply = client.reply(&open);
    assert!(reply["result"].is_object() && reply["result"]["isError"] != true, "{reply}");
    wait_gone(old);
    assert_mentions(client.call("a-echo", json!({})), &["restarted"]);

    // A build deletes its output folder, and makes it again.
    let second = client.pid("a-whoami");
    fs::remove_dir_all(yard.path("code/src")).unwrap();
    wait_gone(second);
    client.call("a-echo", json!({}));
    let third = client.pid("a-whoami");
    yard.write("code/src/first.txt", "3");
    wait_gone(third);
}

#[test]
fn only_the_folder_with_a_matching_edit_gets_a_new_process() {
    let yard = yard();
    yard.only_mock(json!({}), json!({"cwd": "${workspace}", "watch": ["**/*.txt"]}));
    let [edited, other] = ["edited [1]", "other"]
        .map(|name| Client::stdio(yard.command(&["connect"]).current_dir(yard.folder(name)), Era::Legacy));
    let (mut replaced, kept) = (edited.pid("a-whoami"), other.pid("a-whoami"));
    for unwatched in ["notes.md", "node_modules/x/a.txt", ".git/a.txt", ".a.txt"] {
        yard.write(format!("other/{unwatched}"), "x");
    }
    // By the second restart, the other folder's events have long been seen.
    for round in ["1", "22"] {
        yard.write("edited [1]/a.txt", round);
        wait_gone(replaced);
        edited.call("a-echo", json!({}));
        replaced = edited.pid("a-whoami");
    }
    assert_eq!(other.pid("a-whoami"), kept);
}

#[test]
fn an_edit_mends_a_failed_server_and_counts_while_no_hub_runs() {
    let yard = yard();
    let mock = yard.only_mock(json!({"tools": ["echo"], "exitAtStart": 1}), json!({"watch": ["~/settings"]}));
    let client = yard.connect(Era::Legacy, &[]);
    assert!(client.tools().is_empty());
    mock.set("exitAtStart", json!(null));
    yard.write("home/settings", "mended");
    wait_until("it is listed", || client.tools() == ["a-echo"]);
    assert_mentions(yard.ok(&["logs", "a"]), &["a watched file has changed"]);

    client.close();
    yard.ok(&["stop"]);
    mock.set("tools", json!(["whoami"]));
    yard.write("home/settings", "edited offline");
    assert_eq!(yard.connect(Era::Legacy, &[]).tools(), ["a-whoami"]);
}
