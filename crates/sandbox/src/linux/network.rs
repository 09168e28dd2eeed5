//! A network with no way out, in which every address is local. Before a server connects to an allowed address, the
//! hub is given a socket that listens there. So any client works, with no proxy setting.

use std::fs::File;
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use nix::sys::socket::{SockaddrLike, SockaddrStorage};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, sockopt};

use super::channel::{self, Report};

const RESOLVER: &str = "127.0.0.53";
const LOOPBACK_INDEX: u32 = 1;
pub(super) const RESOLVER_FILES: [&str; 3] = ["/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"];

/// These send each name to the hub, which knows the machine's own hosts and search domains.
pub(super) fn resolver_settings() -> impl Iterator<Item = (&'static str, String)> {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    RESOLVER_FILES.into_iter().zip([
        format!("nameserver {RESOLVER}\n"),
        format!("127.0.0.1 localhost {name}\n::1 localhost\n"),
        "passwd: files\ngroup: files\nhosts: files dns\n".into(),
    ])
}

pub(super) fn set_up(channel: &OwnedFd) -> Result<()> {
    let up = libc::IFF_UP as u32;
    // A `struct ifinfomsg`: the family and type, the index, the flags, and which of them to change.
    change(libc::RTM_SETLINK, &[0, LOOPBACK_INDEX, up, up].map(u32::to_ne_bytes).concat())?;
    make_all_local(libc::AF_INET)?;
    // IPv6 may be switched off.
    _ = make_all_local(libc::AF_INET6);
    let resolver = UdpSocket::bind((RESOLVER, 53))?;
    resolver.set_nonblocking(true)?;
    Ok(channel::send(channel, &Report::Resolver, Some(resolver.as_fd()))?)
}

/// `ip route add local default dev lo`
fn make_all_local(family: i32) -> Result<()> {
    // A `struct rtmsg` for a prefix of length 0, and then one attribute.
    let route = [
        family as u8,
        0,
        0,
        0,
        libc::RT_TABLE_LOCAL,
        libc::RTPROT_BOOT,
        libc::RT_SCOPE_HOST,
        libc::RTN_LOCAL,
    ];
    let device =
        [&8u16.to_ne_bytes()[..], &libc::RTA_OIF.to_ne_bytes(), &LOOPBACK_INDEX.to_ne_bytes()].concat();
    change(libc::RTM_NEWROUTE, &[&route[..], &[0; 4], &device].concat())
}

fn change(kind: u16, body: &[u8]) -> Result<()> {
    const HEADER_BYTES: usize = size_of::<libc::nlmsghdr>();
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let length = (HEADER_BYTES + body.len()) as u32;
    let message =
        [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], body].concat();
    rustix::net::send(&socket, &message, SendFlags::empty())?;
    // The acknowledgement has an error number after its header.
    let mut answer = [0; HEADER_BYTES + 4];
    rustix::net::recv(&socket, &mut answer, RecvFlags::empty())?;
    ensure!(answer[HEADER_BYTES..] == [0; 4], "a network of its own cannot be set up");
    Ok(())
}

/// `arguments` are those of the thread's `connect`. Where nothing comes to listen, the kernel refuses that call.
pub(super) fn prepare_connect(channel: &OwnedFd, thread: u32, arguments: [u64; 6]) -> Result<()> {
    let target = tcp_target(thread, arguments).context("no TCP address")?;
    // The server itself may listen there, or the hub already.
    drop(bound_to(target)?);
    channel::send(channel, &Report::Connecting(target), None)?;
    if let Some((true, _)) = channel::receive(channel)? {
        let listener = bound_to(target)?;
        rustix::net::listen(&listener, libc::SOMAXCONN)?;
        channel::send(channel, &Report::Listener, Some(listener.as_fd()))?;
    }
    Ok(())
}

#[allow(unsafe_code)]
fn tcp_target(thread: u32, [socket, pointer, length, ..]: [u64; 6]) -> Option<SocketAddr> {
    let mut protocol = [0; 8];
    rustix::fs::getxattr(
        format!("/proc/{thread}/fd/{}", socket as i32),
        "system.sockprotoname",
        &mut protocol,
    )
    .ok()?;
    let mut bytes = vec![0; size_of::<libc::sockaddr_in6>().min(length as u32 as usize)];
    File::open(format!("/proc/{thread}/mem")).ok()?.read_exact_at(&mut bytes, pointer).ok()?;
    // SAFETY: the function copies as many bytes as it is told of.
    let address = unsafe { SockaddrStorage::from_raw(bytes.as_ptr().cast(), Some(bytes.len() as u32)) }?;
    let v4 = address.as_sockaddr_in().map(|it| SocketAddr::from(*it));
    let target = v4.or_else(|| address.as_sockaddr_in6().map(|it| SocketAddr::from(*it)))?;
    protocol.starts_with(b"TCP").then(|| (target.ip().to_canonical(), target.port()).into())
}

fn bound_to(address: SocketAddr) -> Result<OwnedFd> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket = rustix::net::socket_with(
        family,
        SocketType::STREAM,
        SocketFlags::NONBLOCK | SocketFlags::CLOEXEC,
        None,
    )?;
    sockopt::set_socket_reuseaddr(&socket, true)?;
    sockopt::set_ip_freebind(&socket, true)?;
    rustix::net::bind(&socket, &address)?;
    Ok(socket)
}
