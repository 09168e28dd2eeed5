//! Keeps other people's programs off the network.

use std::fs;
use std::process::Command;

use crate::process::{Signal, signal};
use crate::third_party::run;
use crate::wait_until;

const MARK: &str = "TESTKIT_OFFLINE";

/// Runs the calling test again in a network namespace that has only loopback, and `body` only there.
/// Whatever it needs must be installed before this call.
#[allow(clippy::print_stdout, reason = "this passes on the test's own output")]
pub fn offline(body: impl FnOnce()) {
    print!("{}", offline_as(std::thread::current().name().expect("the test's name"), body));
}

/// The same, as a user with no capability.
#[allow(clippy::print_stdout, reason = "this passes on the test's own output")]
pub fn offline_as_ordinary_user(body: impl FnOnce()) {
    let wrapper = ["unshare", "--map-user=1000", "--map-group=1000"];
    print!("{}", run_again(std::thread::current().name().expect("the test's name"), &wrapper, body));
}

/// Like [`offline`], for a test whose thread does not bear its name. Its mounts are private too. Returns what
/// the test printed there.
pub fn offline_as(test: &str, body: impl FnOnce()) -> String {
    run_again(test, &[], body)
}

fn run_again(test: &str, wrapper: &[&str], body: impl FnOnce()) -> String {
    if std::env::var_os(MARK).is_some() {
        body();
        return String::new();
    }
    let output = run(Command::new("unshare")
        .args([
            "--map-root-user",
            "--net",
            "--mount",
            "sh",
            "-c",
            r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$@""#,
            "sh",
        ])
        .args(wrapper)
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "--include-ignored", "--nocapture", test])
        .env(MARK, "1"));
    assert!(output.contains("1 passed"), "the test did not run:\n{output}");
    output
}

/// The id and command line of each process that the test has started, detached ones too. They alone share its
/// network namespace. Call this only inside [`offline`].
pub fn processes() -> Vec<(u32, String)> {
    let namespace = |pid: u32| fs::read_link(format!("/proc/{pid}/ns/net")).ok();
    let own = namespace(std::process::id());
    assert_ne!(own, namespace(std::os::unix::process::parent_id()), "the test has no namespace of its own");
    let pids = fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| *pid != std::process::id() && namespace(*pid) == own)
        .filter_map(|pid| {
            Some((pid, fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?.replace('\0', " ")))
        })
        .collect()
}

/// Keeps one run's processes from meeting the next run, or outliving a failed test.
pub struct KillOnDrop;

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        wait_until("the run's processes are gone", || {
            let left = processes();
            left.iter().for_each(|(pid, _)| signal(*pid, Signal::KILL));
            left.is_empty()
        });
    }
}

/// Makes these names lead to `address`. Call this only inside [`offline`].
pub fn add_hosts(address: &str, names: &[&str]) {
    let hosts = tempfile::NamedTempFile::new().unwrap();
    fs::write(&hosts, format!("127.0.0.1 localhost\n{address} {}\n", names.join(" "))).unwrap();
    run(Command::new("mount").arg("--bind").arg(hosts.path()).arg("/etc/hosts"));
}

/// To this thread and its later children, the kernel seems to be one that has no Landlock.
#[allow(unsafe_code)]
pub fn hide_landlock() {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_landlock_create_ruleset as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the second call reads `filter` and the steps, which outlive it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &filter), 0);
    }
}
