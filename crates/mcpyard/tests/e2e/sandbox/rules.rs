//! A `sandbox` block: its files, the ways out of it, and what is left of its server.

use std::net::UdpSocket;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::process::Command;

use yard_testkit::namespace::hide_landlock;
use yard_testkit::process::{Signal, pid_in, signal};
use yard_testkit::{Era, Running, Yard, assert_mentions, json, wait_until};

use super::{assert_refused, attempt, greeter, nosy};
use crate::yard;

fn udp_echo() -> u16 {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = socket.local_addr().unwrap().port();
    std::thread::spawn(move || {
        while let Ok((_, sender)) = socket.recv_from(&mut [0; 16]) {
            _ = socket.send_to(b"echo", sender);
        }
    });
    port
}

fn rules_hold(prepare: fn(Yard) -> Yard) {
    let yard = yard();
    let [private, manual, draft] =
        ["home/private", "docs/manual", "project/draft"].map(|it| yard.write(it, "text"));
    let (docker, log, bus) = (
        yard.path("docs/docker.sock"),
        yard.path("project/log.sock"),
        format!("\0{}", yard.path("bus").display()),
    );
    let _sockets = (
        UnixListener::bind(&docker).unwrap(),
        UnixDatagram::bind(&log).unwrap(),
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&bus[1..]).unwrap()).unwrap(),
    );
    let [allowed, other] = [(); 2].map(|()| greeter("127.0.0.1"));
    let block = |network| {
        nosy(
            &yard,
            json!({"sandbox": {"read": [yard.path("docs")], "write": ["${workspace}/project"], "network": network}}),
        )
    };
    yard.servers(json!({
        "off": nosy(&yard, json!({"sandbox": "off"})),
        "none": block(json!("none")),
        "hosts": block(json!([format!("localhost:{allowed}")])),
        "any": block(json!("any")),
    }));
    let yard = prepare(yard);
    let client = yard.connect(Era::Legacy, &[]);
    let bystander = Running::start(yard.program("sleep").arg("600"));
    let all = ["none", "hosts", "any"];
    let ways_out = [
        ("read", json!([private])),
        ("read_through_link", json!([private])),
        ("run", json!(["cat", private])),
        ("read", json!([format!("/proc/{}/cmdline", bystander.pid())])),
        ("write", json!([manual])),
        ("chmod", json!([manual, 0o644])),
        ("write", json!([yard.path("home/new")])),
        ("unix", json!([docker])),
        ("unix", json!([bus])),
        ("datagram", json!([log])),
        ("kill", json!([bystander.pid(), 0])),
    ];
    assert_refused(&client, &all, &ways_out);
    assert_refused(&client, &all[..2], &[("tcp", json!(["127.0.0.1", other])), ("udp", json!([udp_echo()]))]);
    assert_refused(&client, &["none"], &[("tcp", json!(["localhost", allowed]))]);
    for (server, port) in [("hosts", allowed), ("any", other)] {
        assert_eq!(attempt(&client, server, "tcp", json!(["localhost", port])).unwrap(), "welcome\n");
    }

    let temporary = format!("{}-private", yard.path("").components().as_path().display());
    for server in all {
        for (action, arguments) in [
            ("read", json!([manual])),
            ("write", json!([draft])),
            ("write", json!(["in-its-work-folder"])),
            ("write", json!([temporary])),
            ("run", json!(["sh", "-c", "echo > /dev/null"])),
            ("talk_to_itself", json!([])),
        ] {
            attempt(&client, server, action, arguments).unwrap();
        }
    }
    assert_eq!(std::fs::read_to_string(draft).unwrap(), "text\n\n\n");
    assert!(!std::fs::exists(temporary).unwrap());
    assert_eq!(
        attempt(&client, "none", "getpid", json!([])).unwrap(),
        pid_in(&yard.server("none")["processes"][0]).to_string()
    );
}

#[test]
fn rules_hold_for_the_user_of_the_tests() {
    rules_hold(|yard| yard);
}

#[test]
fn rules_hold_for_an_ordinary_user() {
    rules_hold(Yard::for_ordinary_user);
}

#[test]
fn rules_hold_on_a_kernel_with_no_landlock() {
    hide_landlock();
    rules_hold(Yard::for_ordinary_user);
}

#[test]
fn nothing_is_left_of_a_server_that_crashes_or_is_stopped_or_loses_its_hub() {
    let yard = yard();
    yard.servers(json!({"a": nosy(&yard, json!({"sandbox": {}}))}));
    let marker = yard.path("marker").display().to_string();
    let is_running = || Command::new("pgrep").args(["-f", &marker]).output().unwrap().status.success();
    for ending in ["crash", "quit", "kill"] {
        let client = yard.connect(Era::Legacy, &[]);
        attempt(&client, "a", "detach", json!([marker])).unwrap();
        assert!(is_running());
        match ending {
            "crash" => assert_mentions(
                attempt(&client, "a", "abort", json!([])).unwrap_err(),
                &["ended by signal 6"],
            ),
            "quit" => client.close(),
            _ => signal(yard.hub_pid(), Signal::KILL),
        }
        wait_until("its detached child is gone", || !is_running());
    }
}

#[test]
fn a_link_that_the_server_plants_gives_it_nothing_at_its_next_start() {
    let yard = yard();
    let (private, _) = (yard.write("home/private/key", "text"), yard.folder("project/inner"));
    let block = json!({"write": [yard.path("project")], "read": [yard.path("project/later")]});
    yard.servers(json!({"a": nosy(&yard, json!({"sandbox": block}))}));
    let client = yard.connect(Era::Legacy, &[]);
    attempt(&client, "a", "run", json!(["ln", "-s", private.parent(), yard.path("project/later")])).unwrap();
    yard.ok(&["restart", "a"]);
    attempt(&client, "a", "read", json!([yard.path("project/later/key")])).unwrap_err();
}

#[test]
fn a_refused_file_is_named_by_the_failed_call_or_start_and_by_the_command() {
    let yard = yard();
    let [private, needed] = ["home/private", "home/settings.needed"].map(|it| yard.write(it, "text"));
    let docs = yard.folder("docs");
    yard.servers(json!({
        "a": nosy(&yard, json!({"sandbox": {"read": [docs]}})),
        "b": nosy(&yard, json!({"sandbox": {}, "args": [needed]})),
    }));
    let client = yard.connect(Era::Legacy, &["--servers", "a"]);
    let failure = |action, path| yard.redact(&attempt(&client, "a", action, json!([path])).unwrap_err());
    assert_mentions(
        failure("read", private),
        &["The sandbox of a refused reading [ROOT]/home/private", "`mcpyard sandbox a`"],
    );
    assert_mentions(failure("write", docs.join("new")), &["refused writing in [ROOT]/docs"]);
    assert!(!failure("read", docs.join("missing")).contains("sandbox"));
    assert_mentions(
        yard.redact(&yard.ok(&["sandbox", "a"])),
        &[r#"read: ["[ROOT]/home/private"]"#, r#"write: ["[ROOT]/docs"]"#],
    );
    assert_mentions(yard.error(&["tools", "b"]), &["refused reading [ROOT]/home/settings.needed"]);
}

#[test]
fn add_starts_an_entry_from_the_strict_rules() {
    let yard = yard();
    let script = yard.write("nosy.py", concat!("#!/usr/bin/python3\n", include_str!("nosy.py")));
    std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o755)).unwrap();
    assert_mentions(
        yard.ok(&["add", "a", "--sandbox", "--", script.to_str().unwrap()]),
        &["`mcpyard sandbox a`"],
    );
    assert_mentions(std::fs::read_to_string(yard.config()).unwrap(), &["sandbox: { network: none }"]);
    attempt(&yard.connect(Era::Legacy, &[]), "a", "read", json!([yard.write("beside", "text")])).unwrap_err();
}
