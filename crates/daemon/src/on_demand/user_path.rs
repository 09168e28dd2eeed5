//! The PATH for a hub on demand: that of the user's terminal, not a desktop app's bare one or a project's.

use std::env::{join_paths, split_paths, var_os};
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const SHELL_TIMEOUT: Duration = Duration::from_secs(4);
const MARK: &str = "mcpyard-path";

pub fn resolve() -> OsString {
    let inherited: Vec<PathBuf> = split_paths(&var_os("PATH").unwrap_or_default()).collect();
    let system = SYSTEM_FOLDERS.map(PathBuf::from);
    // Folders before the system's were put there on purpose, such as to choose a version of Node.
    let chosen = inherited.iter().take_while(|folder| !system.contains(folder)).cloned();
    let from_shell: Vec<PathBuf> = split_paths(&login_shell_path().unwrap_or_default()).collect();
    let mut folders = Vec::new();
    for folder in chosen.chain(from_shell).chain(inherited.clone()).chain(system.clone()) {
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

fn login_shell_path() -> Option<String> {
    let account_shell = || Some(nix::unistd::User::from_uid(nix::unistd::getuid()).ok()??.shell);
    let shell = var_os("SHELL").map(PathBuf::from).or_else(account_shell)?;
    // Version managers set themselves up only in an interactive shell.
    let script = format!("echo; echo {MARK}; /usr/bin/printenv PATH");
    let mut command = Command::new(shell);
    command.args(["-i", "-l", "-c", &script]).env("PATH", SYSTEM_FOLDERS.join(":")).process_group(0);
    command.current_dir(std::env::home_dir().filter(|home| home.is_dir())?);
    let mut shell = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let lines = BufReader::new(shell.stdout.take()?).split(b'\n').map_while(Result::ok);
    let (sender, path) = mpsc::sync_channel(1);
    std::thread::spawn(move || sender.send(lines.skip_while(|line| line != MARK.as_bytes()).nth(1)));
    let path = path.recv_timeout(SHELL_TIMEOUT);
    if path.is_err() {
        _ = kill_process_group(Pid::from_child(&shell), Signal::KILL);
    }
    String::from_utf8(path.ok()??).ok()
}
