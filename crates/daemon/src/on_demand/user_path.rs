//! The PATH that the user's terminal has: neither a desktop app's bare one, nor one project's.

use std::env::{join_paths, split_paths, var_os};
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

const SYSTEM: [&str; 6] = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const SHELL_PATIENCE: Duration = Duration::from_secs(4);
const MARK: &str = "mcpyard-path";

pub fn ordinary() -> OsString {
    let callers: Vec<PathBuf> = split_paths(&var_os("PATH").unwrap_or_default()).collect();
    let system = SYSTEM.map(PathBuf::from);
    // What the caller has put before the system's folders is a choice, such as a version of Node.
    let chosen = callers.iter().take_while(|folder| !system.contains(folder)).cloned();
    let of_shell: Vec<PathBuf> = split_paths(&of_login_shell().unwrap_or_default()).collect();
    let mut folders = Vec::new();
    for folder in chosen.chain(of_shell).chain(callers.clone()).chain(system.clone()) {
        if folder.is_absolute() && !belongs_to_a_project(&folder) && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    join_paths(folders).expect("each came from a PATH")
}

fn belongs_to_a_project(folder: &Path) -> bool {
    folder.ends_with("node_modules/.bin")
        || folder.iter().any(|part| part == ".direnv")
        || folder.with_file_name("pyvenv.cfg").exists()
}

fn of_login_shell() -> Option<String> {
    let of_account = || Some(nix::unistd::User::from_uid(nix::unistd::getuid()).ok()??.shell);
    let shell = var_os("SHELL").map(PathBuf::from).or_else(of_account)?;
    // Version managers set themselves up only in an interactive shell.
    let script = format!("echo; echo {MARK}; /usr/bin/printenv PATH");
    let mut command = Command::new(shell);
    command.args(["-i", "-l", "-c", &script]).env("PATH", SYSTEM.join(":")).process_group(0);
    command.current_dir(std::env::home_dir().filter(|home| home.is_dir())?);
    let mut shell = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let lines = BufReader::new(shell.stdout.take()?).split(b'\n').map_while(Result::ok);
    let (sender, path) = mpsc::sync_channel(1);
    std::thread::spawn(move || sender.send(lines.skip_while(|line| line != MARK.as_bytes()).nth(1)));
    let path = path.recv_timeout(SHELL_PATIENCE);
    if path.is_err() {
        _ = kill_process_group(Pid::from_child(&shell), Signal::KILL);
    }
    String::from_utf8(path.ok()??).ok()
}
