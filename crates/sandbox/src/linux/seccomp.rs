//! The system calls that lead past namespaces, and the notice of each `connect`.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use anyhow::{Context, Result};
use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
use nix::errno::Errno;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;
/// The x32 calls, which are the same ones under other numbers.
const FIRST_FOREIGN_CALL: u32 = 0x4000_0000;
// Offsets in `struct seccomp_data`. An argument's low half comes first.
const CALL: u32 = 0;
const ARCH: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const SECOND_ARGUMENT: u32 = 24;

/// The user's keyrings are no files, and `io_uring` makes sockets out of this filter's sight.
const MISSING_CALLS: [libc::c_long; 4] =
    [libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_io_uring_setup];

type Program = Vec<sock_filter>;

fn statement(code: u32, k: u32) -> Program {
    vec![sock_filter { code: code as u16, jt: 0, jf: 0, k }]
}

fn load(offset: u32) -> Program {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn allow() -> Program {
    statement(BPF_RET, libc::SECCOMP_RET_ALLOW)
}

fn fail(error: i32) -> Program {
    statement(BPF_RET, libc::SECCOMP_RET_ERRNO | error as u32)
}

/// Runs `then` if the loaded value passes the comparison.
fn when(comparison: u32, k: u32, then: Program) -> Program {
    [vec![sock_filter { code: (BPF_JMP | comparison) as u16, jt: 0, jf: then.len() as u8, k }], then].concat()
}

fn program(allows_unix_sockets: bool, reports_connects: bool) -> Program {
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].into_iter();
    let families = families.chain(allows_unix_sockets.then_some(libc::AF_UNIX));
    let allowed: Program = families.flat_map(|family| when(BPF_JEQ, family as u32, allow())).collect();
    let mut rules =
        when(BPF_JEQ, libc::SYS_socket as u32, [load(FIRST_ARGUMENT), allowed, fail(libc::EACCES)].concat());
    if !allows_unix_sockets {
        // One of a pair of datagram sockets could still send to any path.
        let kinds = [libc::SOCK_STREAM, libc::SOCK_SEQPACKET].map(|kind| when(BPF_JEQ, kind as u32, allow()));
        let check =
            [load(SECOND_ARGUMENT), statement(BPF_ALU | BPF_AND, 0xf), kinds.concat(), fail(libc::EACCES)];
        rules.extend(when(BPF_JEQ, libc::SYS_socketpair as u32, check.concat()));
    }
    if reports_connects {
        rules.extend(when(
            BPF_JEQ,
            libc::SYS_connect as u32,
            statement(BPF_RET, libc::SECCOMP_RET_USER_NOTIF),
        ));
    }
    rules.extend(MISSING_CALLS.iter().flat_map(|call| when(BPF_JEQ, *call as u32, fail(libc::ENOSYS))));
    let native = [load(CALL), when(BPF_JGE, FIRST_FOREIGN_CALL, fail(libc::ENOSYS)), rules, allow()];
    [load(ARCH), when(BPF_JEQ, ARCHITECTURE, native.concat()), fail(libc::ENOSYS)].concat()
}

/// Holds each `connect` until it has been looked at. That is no safeguard, so what it reads need not stay true.
pub(super) struct Connects(pub OwnedFd);

/// Filters this process and its descendants.
#[allow(unsafe_code)]
pub(super) fn apply(allows_unix_sockets: bool, reports_connects: bool) -> Result<Option<Connects>> {
    rustix::thread::set_no_new_privs(true)?;
    let mut program = program(allows_unix_sockets, reports_connects);
    let filter = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };
    // Without the first flag, older kernels slow every filtered process down with a guard against speculation.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
        | if reports_connects { libc::SECCOMP_FILTER_FLAG_NEW_LISTENER } else { 0 };
    // SAFETY: `filter` points to `program`, which outlives the call.
    let outcome = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) };
    let descriptor = Errno::result(outcome).context("seccomp is refused")?;
    // SAFETY: with the listener's flag, the call returns a new descriptor.
    Ok(reports_connects.then(|| Connects(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })))
}

impl Connects {
    /// Calls `look` with the calling thread's id and the call's arguments, and then lets the call go on.
    #[allow(unsafe_code)]
    pub fn pass_next(&self, look: impl FnOnce(u32, [u64; 6])) {
        // SAFETY: the structure has only numbers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request fills in a `seccomp_notif`.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) } == 0 {
            look(notice.pid, notice.data.args);
            let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
            let mut answer = libc::seccomp_notif_resp { id: notice.id, val: 0, error: 0, flags };
            // SAFETY: the request reads a `seccomp_notif_resp`.
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
        }
    }
}
