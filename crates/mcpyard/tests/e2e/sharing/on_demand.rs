//! The hub that a proxy or a command starts.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use yard_testkit::process::{Signal, wait_gone};
use yard_testkit::{Client, Era, assert_mentions, is_alive, json};

use super::{recall, remember};
use crate::yard;

#[test]
fn it_has_no_port_and_exits_when_unused() {
    let yard = yard().with_timeout("unused_exit", 1000);
    yard.only_mock(json!({}), json!({"idleTimeout": "2s"}));
    let client = yard.connect(Era::Legacy, &[]);
    let hub = yard.hub_pid();
    assert_eq!(yard.status()["hub"]["url"], json!(null));
    wait_gone(client.pid("a-whoami"));
    assert!(is_alive(hub), "a silent session still uses it");

    let server = client.pid("a-whoami");
    client.close();
    wait_gone(hub);
    assert!(!is_alive(server));
}

#[test]
fn it_exits_when_its_data_directory_is_deleted() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let client = yard.connect(Era::Legacy, &[]);
    let (server, hub) = (client.pid("a-whoami"), yard.hub_pid());
    fs::rename(yard.data(), yard.path("trash")).unwrap();
    fs::remove_dir_all(yard.path("trash")).unwrap();
    wait_gone(hub);
    wait_gone(server);
    assert!(!yard.data().exists());
    assert_ne!(client.pid("a-whoami"), server);
}

#[test]
fn it_outlives_the_process_group_of_the_proxy_that_started_it() {
    use std::os::unix::process::CommandExt;
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let starter = Client::stdio(yard.command(&["connect"]).process_group(0), Era::Legacy);
    let other = yard.connect(Era::Legacy, &[]);
    remember(&other, "mine");
    starter.process().signal_group(Signal::KILL);
    starter.process().finish();
    assert_eq!(recall(&other), json!(["mine"]));
}

#[test]
fn after_stop_a_proxy_starts_it_again_only_at_its_next_request() {
    let yard = super::yard_that_counts_hubs();
    yard.only_mock(json!({"tools": ["echo"]}), json!({}));
    let clients = super::sessions::<2>(&yard);
    clients[1].listen();
    let first = yard.hub_pid();
    yard.ok(&["stop"]);
    assert!(!is_alive(first));
    clients[0].notify("notifications/roots/list_changed", json!({}));
    // Nothing can be awaited to show that nothing happens.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(super::hubs_started(&yard), 1);
    assert_eq!(clients[0].tools(), ["a-echo"]);
    assert_eq!(super::hubs_started(&yard), 2);
}

#[test]
fn serve_takes_over_unless_a_process_holds_a_sessions_state() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let [writer, reader] = super::sessions(&yard);
    let own = remember(&writer, "mine");
    recall(&reader);
    assert_mentions(yard.error(&["serve", "--port", "0"]), &["state", "mcpyard stop"]);
    assert_eq!(recall(&writer), json!(["mine"]));

    writer.close();
    wait_gone(own);
    let hub = yard.serve(&[]);
    assert_eq!(reader.json("a-whoami", json!({}))["parent"], hub.process.pid());
}

#[test]
fn its_path_is_the_users_own_whoever_starts_it() {
    let yard = yard();
    let mock = yard.mock("a", json!({}));
    yard.script("terminal/bin/server", &mock.exec_line());
    let profile = format!("echo Welcome\nexport PATH=\"{}:$PATH\"\n", yard.path("terminal/bin").display());
    for file in [".profile", ".zprofile"] {
        yard.write(yard.home().join(file), &profile);
    }
    yard.servers(json!({"a": {"command": "server"}}));
    yard.store_lists();
    let venv = yard.folder("project/.venv");
    yard.write(venv.join("pyvenv.cfg"), "");
    let in_a_project = format!("{}:/usr/bin:/bin", yard.folder("project/.venv/bin").display());

    for starter in [
        &[("PATH", "/usr/bin:/bin")][..],
        &[("PATH", &in_a_project), ("VIRTUAL_ENV", venv.to_str().unwrap())],
    ] {
        let _starter = yard.connect_with(starter);
        let seen = yard.connect_with(&[("PATH", "/usr/bin:/bin")]).json("a-whoami", json!({}));
        let path = seen["env"]["PATH"].as_str().unwrap();
        assert!(
            path.contains("terminal/bin") && !path.contains(".venv") && !path.contains("Welcome"),
            "{path}"
        );
        yard.ok(&["stop"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_that_a_leaving_hub_never_read_goes_to_the_next() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    yard.store_lists();
    let socket = yard.data().join("hub.sock");
    let leaving = UnixListener::bind(&socket).unwrap();
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| yard.ok(&["tools"]));
        let unread = leaving.accept().unwrap();
        drop((leaving, unread));
        assert_mentions(asking.join().unwrap(), &["a-echo"]);
    });
}

#[test]
fn a_command_that_a_stopping_hub_declines_goes_to_the_next() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    yard.store_lists();
    let stopping = UnixListener::bind(yard.data().join("hub.sock")).unwrap();
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| yard.ok(&["tools"]));
        let (mut connection, _) = stopping.accept().unwrap();
        drop(stopping);
        // With the greeting read, Linux closes without a reset, as macOS always does.
        BufReader::new(&connection).read_line(&mut String::new()).unwrap();
        connection.write_all(b"!").unwrap();
        drop(connection);
        assert_mentions(asking.join().unwrap(), &["a-echo"]);
    });
}

#[test]
fn a_stopping_hub_declines_the_connections_that_have_not_greeted_it() {
    let yard = yard();
    let mut hub = yard.serve(&[]);
    let connect = || UnixStream::connect(yard.data().join("hub.sock")).unwrap();
    let accepted = connect();
    yard.status();
    hub.process.signal(Signal::STOP);
    let in_backlog = connect();
    hub.process.signal(Signal::TERM);
    hub.process.signal(Signal::CONT);
    for connection in [accepted, in_backlog] {
        assert_eq!(std::io::read_to_string(connection).unwrap(), "!");
    }
}
