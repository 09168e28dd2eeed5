//! Disks, ports, sockets, clocks and signals.

use std::fs;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use yard_testkit::process::{Signal, obey_file_modes, pid_in, signal};
use yard_testkit::third_party::run;
use yard_testkit::{Era, Running, Yard, assert_mentions, at_once, is_alive, json, wait_until};

use super::{assert_works, every_transport, serve_after};
use crate::yard;

fn chmod(yard: &Yard, mode: &str) {
    run(yard.program("chmod").args(["-R", mode]).arg(yard.data()));
}

#[test]
fn a_full_disk_stops_no_call_and_spoils_no_record() {
    let yard = yard();
    let entry = json!({"command": yard_testkit::mock_server()});
    yard.servers(json!({"a": entry, "off": entry}));
    yard.ok(&["disable", "off"]);
    yard.key("laptop", &[]);
    yard.ok(&["stop"]);
    let records = || ["state.json", "keys.json"].map(|name| fs::read(yard.data().join(name)).unwrap());
    let before = records();

    // Every write to a file fails, as on a full disk, which only root could mount.
    let no_room = "trap '' XFSZ && ulimit -f 0";
    let hub = serve_after(&yard, no_room);
    every_transport(&yard, &hub).iter().for_each(assert_works);
    assert_mentions(yard.error(&["disable", "a"]), &["cannot write", "state.json"]);
    assert_works(&yard.connect(Era::Legacy, &[]));
    let create = format!(r#"{no_room} && "$0" key create new"#);
    let refused =
        Running::start(yard.program("sh").args(["-c", &create, env!("CARGO_BIN_EXE_mcpyard")])).finish();
    assert_eq!(refused.failure().stdout, "");
    assert_mentions(hub.stop().success().stderr, &["in memory only"]);
    assert_eq!(records(), before);
}

#[test]
fn a_read_only_data_directory_serves_and_says_what_it_cannot_save() {
    obey_file_modes();
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let token = yard.key("laptop", &[]);
    chmod(&yard, "a-w");
    assert_works(&yard.connect(Era::Legacy, &[]));
    let hub = yard.serve(&[]);
    assert_works(&hub.client("/mcp", Some(&token), Era::Legacy));
    assert_mentions(hub.process.stderr(), &["read-only"]);
    assert_mentions(yard.error(&["disable", "a"]), &["Permission denied"]);

    chmod(&yard, "u+w");
    assert_eq!(yard.hub_pid(), hub.process.pid());
    assert_mentions(yard.error(&["serve", "--port", "0"]), &["already serving"]);
}

#[test]
fn a_data_directory_that_turns_read_only_keeps_its_hub() {
    obey_file_modes();
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let pid = yard.hub_pid();
    chmod(&yard, "a-w");
    fs::set_permissions(yard.data().join("hub.sock"), std::os::unix::fs::PermissionsExt::from_mode(0o600))
        .unwrap();
    assert_works(&yard.connect(Era::Legacy, &[]));
    assert_eq!(yard.hub_pid(), pid);
    chmod(&yard, "u+w");
}

#[test]
fn a_port_in_use_does_not_cost_the_running_hub() {
    let yard = yard();
    let (pid, taken) = (yard.hub_pid(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    assert_mentions(yard.error(&["serve", "--port", &port]), &["in use", "--port"]);
    assert_eq!(yard.hub_pid(), pid);
}

#[test]
fn a_stale_socket_is_replaced() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    yard.serve(&[]).process.kill();
    assert!(yard.data().join("hub.sock").exists());
    assert_works(&yard.connect(Era::Legacy, &[]));
    yard.ok(&["stop"]);
    yard.write(yard.data().join("hub.sock"), "restored from a backup as a plain file");
    assert_works(&yard.connect(Era::Legacy, &[]));
}

#[test]
fn of_hubs_that_race_one_serves_and_the_others_say_so() {
    let yard = yard();
    let mut hubs = at_once(6, |_| Running::start(&mut yard.command(&["serve", "--port", "0"])));
    wait_until("all but one have given up", || {
        hubs.iter_mut().filter_map(|hub| hub.has_exited().then_some(())).count() == 5
    });
    let winner = yard.hub_pid();
    for hub in hubs.iter_mut().filter(|hub| hub.pid() != winner) {
        assert_mentions(hub.finish().failure().stderr, &["already serving"]);
    }
}

#[test]
fn a_pause_of_the_whole_machine_times_no_call_out() {
    let yard = yard();
    let mock = yard.only_mock(json!({}), json!({"callTimeout": "4s"}));
    let hub = yard.serve(&[]);
    let client = yard.connect(Era::Legacy, &[]);
    let call = client.start_call("a-block", json!({"until": yard.path("gate")}));
    let (paused, since) = ([hub.process.pid(), mock.wait_call("block")], Instant::now());
    paused.into_iter().for_each(|pid| signal(pid, Signal::STOP));
    wait_until("the timeout is long past", || since.elapsed() > Duration::from_secs(7));
    paused.into_iter().for_each(|pid| signal(pid, Signal::CONT));
    assert_works(&client);
    yard.write("gate", "");
    assert_mentions(client.reply(&call), &[&paused[1].to_string()]);
}

#[test]
fn records_from_a_clock_that_was_wrong_do_no_harm() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let token = yard.key("laptop", &[]);
    for year in ["1971", "9998"] {
        let hub = yard.serve(&[]);
        assert_works(&hub.client("/mcp", Some(&token), Era::Legacy));
        hub.stop().success();
        let this_year = format!("\"{}", jiff::Timestamp::now().strftime("%Y-"));
        let lists = fs::read_dir(yard.data().join("lists")).unwrap().map(|list| list.unwrap().path());
        for path in lists.chain([yard.data().join("keys.json")]) {
            fs::write(&path, fs::read_to_string(&path).unwrap().replace(&this_year, &format!("\"{year}-")))
                .unwrap();
        }
        let at = format!("{year}-01-01T00:00:00Z");
        let event = json!({"at": at, "kind": "call", "client": "CLI", "name": "echo", "outcome": "ok"});
        yard.write(yard.data().join("activity.jsonl"), json!({"event": event}).to_string());
        let hub = yard.serve(&[]);
        assert_works(&hub.client("/mcp", Some(&token), Era::Legacy));
        yard.ok(&["activity"]);
        yard.ok(&["status"]);
        yard.ok(&["key", "list"]);
        assert!(!hub.stop().success().stderr.contains("panicked"));
    }
}

#[test]
fn sigterm_lets_calls_finish_and_cuts_those_that_will_not() {
    let yard = yard();
    let mock = yard.only_mock(json!({"ignoreEof": true, "ignoreTerm": true}), json!({"share": "all"}));
    let mut hub = yard.serve(&["--no-auth"]);
    let clients = every_transport(&yard, &hub);
    let start = |client: &yard_testkit::Client| {
        ["gate", "never"].map(|gate| client.start_call("a-block", json!({"until": yard.path(gate)})))
    };
    let calls: Vec<_> = clients.iter().map(start).collect();
    wait_until("every call has arrived", || mock.calls("block").len() == 8);
    hub.process.signal(Signal::TERM);
    hub.process.stderr_after("stopping");
    yard.write("gate", "");
    for (client, [finishing, endless]) in clients.iter().zip(&calls) {
        assert_mentions(client.reply(finishing), &["pid"]);
        assert_mentions(client.reply(endless), &["may or may not have acted"]);
    }
    hub.process.finish().success();
    assert!(!mock.events("start").iter().map(pid_in).any(is_alive));
}

#[test]
fn a_new_proxy_outlasts_several_hubs_that_are_on_their_way_out() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let socket = yard.folder("home/.local/share/mcpyard").join("hub.sock");
    let leaving = std::os::unix::net::UnixListener::bind(socket).unwrap();
    std::thread::spawn(move || leaving.incoming().take(4).for_each(drop));
    assert_works(&yard.connect(Era::Legacy, &[]));
}

#[test]
fn a_log_that_nobody_reads_stops_nothing() {
    let yard = yard();
    yard.only_mock(json!({}), json!({}));
    let mut serve = yard.command(&["serve", "--port", "0"]);
    let mut hub = serve.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let unread = hub.stderr.take().unwrap();
    wait_until("it listens", || rustix::io::ioctl_fionread(&unread).unwrap() > 0);
    // Each reload of this file logs a long error.
    yard.configure(format!("servers:\n  a:\n    command: x\n    {}: 1\n", "k".repeat(900)));
    let mut filled = 0;
    wait_until("the pipe takes no more", || {
        // Several, since the log is written a moment after each.
        (0..10).for_each(|_| _ = yard.error(&["reload"]));
        let now = rustix::io::ioctl_fionread(&unread).unwrap();
        std::mem::replace(&mut filled, now) == now
    });
    assert!(filled > 8 << 10, "{filled}");
    assert_works(&yard.connect(Era::Legacy, &[]));
    yard.ok(&["stop"]);
    assert!(hub.wait().unwrap().success());
}
