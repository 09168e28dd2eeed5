//! What differs between Linux and macOS.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// On macOS this is `OPEN_MAX`. Some releases refuse a higher soft limit, whatever the hard limit says.
const MAX_OPEN_FILES: u64 = if cfg!(target_os = "macos") { 10_240 } else { 1 << 20 };

static INHERITED_LIMIT: OnceLock<Rlimit> = OnceLock::new();

pub fn raise_open_file_limit() {
    let inherited = getrlimit(Resource::Nofile);
    let wanted = Some(inherited.maximum.unwrap_or(u64::MAX).min(MAX_OPEN_FILES));
    let is_lower = inherited.current.is_some() && inherited.current < wanted;
    if is_lower && setrlimit(Resource::Nofile, Rlimit { current: wanted, ..inherited }).is_ok() {
        _ = INHERITED_LIMIT.set(inherited);
    }
}

/// Programs that use `select` break under a raised limit, so children get the inherited one.
#[allow(unsafe_code)]
pub fn restore_open_file_limit(command: &mut Command) {
    if let Some(&inherited) = INHERITED_LIMIT.get() {
        // SAFETY: between fork and exec this makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, inherited)?)) };
    }
}

/// Serialises spawns where a pipe cannot be created close-on-exec in one step, as on macOS. A concurrent spawn
/// could inherit it in between, and hold it open. The wait is bounded, so that a hung spawn cannot stop all others.
pub(super) fn lock_spawns() -> Option<MutexGuard<'static, ()>> {
    static SPAWNING: Mutex<()> = Mutex::new(());
    if cfg!(target_os = "linux") { None } else { SPAWNING.try_lock_for(Duration::from_secs(1)) }
}

/// The path of the running executable. On Linux it stays valid after an upgrade has replaced the file.
pub fn own_executable() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

pub(super) struct ProcessInfo {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    /// The start time, from an epoch that all processes share.
    pub started: Duration,
    pub resident_bytes: u64,
    #[cfg(not(target_os = "linux"))]
    command: String,
}

/// All processes except zombies.
#[cfg(target_os = "linux")]
pub(super) fn processes() -> Vec<ProcessInfo> {
    let read = |entry: io::Result<std::fs::DirEntry>| {
        let pid: u32 = entry.ok()?.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let number = |at: usize| fields.get(at)?.parse::<u64>().ok();
        let (parent, group) = (number(1)? as u32, number(2)? as u32);
        // `/proc` gives the time in clock ticks, at 100 per second.
        let started = Duration::from_millis(number(19)? * 10);
        let resident_bytes = number(21)? * rustix::param::page_size() as u64;
        (fields[0] != "Z").then_some(ProcessInfo { pid, parent, group, started, resident_bytes })
    };
    std::fs::read_dir("/proc").into_iter().flatten().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn processes() -> Vec<ProcessInfo> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-axww", "-o", "pid=,ppid=,pgid=,rss=,state=,lstart=,command="])
        .env("LC_ALL", "C")
        .env("TZ", "UTC");
    let read = |row: &str| {
        let columns: Vec<_> = row.split_whitespace().collect();
        let number = |at: usize| columns.get(at)?.parse::<u32>().ok();
        let started =
            jiff::Timestamp::strptime("%a %b %d %T %Y %z", columns.get(5..10)?.join(" ") + " +0000").ok()?;
        let pid = number(0)?;
        (!columns[4].starts_with('Z')).then_some(ProcessInfo {
            pid,
            parent: number(1)?,
            group: number(2)?,
            started: precise_start(pid).unwrap_or(started.as_duration().unsigned_abs()),
            resident_bytes: u64::from(number(3)?) * 1024,
            command: columns[10..].join(" "),
        })
    };
    String::from_utf8_lossy(&ps.output().map(|ps| ps.stdout).unwrap_or_default())
        .lines()
        .filter_map(read)
        .collect()
}

/// A process's start time in milliseconds, if it is this user's. The whole seconds that `ps` prints cannot tell
/// whether a child began before or after its server was ready.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn precise_start(pid: u32) -> Option<Duration> {
    let mut info = std::mem::MaybeUninit::<libc::proc_bsdinfo>::uninit();
    let size = size_of_val(&info) as libc::c_int;
    // SAFETY: the call writes at most `size` bytes, and `info` is read only if it has written them all.
    let info = unsafe {
        let written =
            libc::proc_pidinfo(pid.cast_signed(), libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size);
        (written == size).then(|| info.assume_init())?
    };
    // No finer than milliseconds, which is how the guardian receives the times that it compares with this.
    Some(Duration::from_millis(info.pbi_start_tvsec * 1000 + info.pbi_start_tvusec / 1000))
}

impl ProcessInfo {
    /// The proportional set size in bytes. It is slow to read.
    #[cfg(target_os = "linux")]
    pub fn memory(&self) -> Option<u64> {
        let rollup = std::fs::read_to_string(format!("/proc/{}/smaps_rollup", self.pid)).ok()?;
        Some(rollup.split_once("\nPss:")?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn memory(&self) -> Option<u64> {
        Some(self.resident_bytes)
    }

    #[cfg(target_os = "linux")]
    pub fn uses(&self, folder: &Path) -> bool {
        let command = std::fs::read(format!("/proc/{}/cmdline", self.pid)).unwrap_or_default();
        let mut open = std::fs::read_dir(format!("/proc/{}/fd", self.pid)).into_iter().flatten().flatten();
        String::from_utf8_lossy(&command).split('\0').any(|word| Path::new(word).starts_with(folder))
            || open.any(|file| file.path().read_link().is_ok_and(|path| path.starts_with(folder)))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn uses(&self, folder: &Path) -> bool {
        self.command.contains(&format!("{}/", folder.display()))
    }

    /// What the process's stdin is connected to. Linux only.
    pub fn stdin(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/fd/0", self.pid)).ok()
    }
}

/// The uid that owns the local TCP connection from port `from` to port `to`. Linux only. It blocks.
pub fn user_of_connection(from: u16, to: u16) -> Option<u32> {
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].map(|table| std::fs::read_to_string(table).unwrap_or_default());
    let (from, to) = (format!(":{from:04X}"), format!(":{to:04X}"));
    let users = tables.iter().flat_map(|table| table.lines()).filter_map(|row| {
        let columns: Vec<_> = row.split_whitespace().collect();
        let is_it = columns.get(1)?.ends_with(&from) && columns.get(2)?.ends_with(&to);
        is_it.then(|| columns.get(7)?.parse().ok())?
    });
    // A closed connection between the same ports lingers in TIME_WAIT with uid 0.
    users.max()
}

#[cfg(test)]
mod tests {
    use std::process::{Child, Stdio};

    use super::*;

    #[test]
    fn children_are_listed_with_start_times_finer_than_a_second() {
        let spawn = || Command::new("cat").stdin(Stdio::piped()).process_group(0).spawn().unwrap();
        let first = spawn();
        let gap = Duration::from_millis(50);
        std::thread::sleep(gap);
        let mut children = [first, spawn()];
        let table = processes();
        let started = |child: &Child| {
            let listed = table.iter().find(|process| process.pid == child.id()).unwrap();
            assert_eq!((listed.parent, listed.group), (std::process::id(), child.id()));
            listed.started
        };
        // Linux rounds each time down to 10 ms.
        assert!(started(&children[1]) >= started(&children[0]) + gap - Duration::from_millis(10));
        children.iter_mut().for_each(|child| assert!(child.wait().unwrap().success()));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_connection_is_traced_to_its_user() {
        use std::net::{TcpListener, TcpStream};

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let [from, to] = [stream.local_addr(), stream.peer_addr()].map(|address| address.unwrap().port());
        assert_eq!(user_of_connection(from, to), Some(rustix::process::geteuid().as_raw()));
        assert_eq!(user_of_connection(from, 1), None);
    }
}
