//! The socket between the hub and a helper. Each message is one packet of JSON, and may carry a descriptor.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::plan::{FileCovers, Plan};

/// The hub's first message.
#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Run the helper's arguments. With none, only show that the plan can be enforced.
    Confine(Box<Plan>),
    /// Cover these files again for a process that is running.
    Cover { pid: u32, files: FileCovers },
}

/// A helper's messages. One that becomes its server closes the channel without any.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Failed(String),
    /// With the error number of `exec`.
    NotExecuted(i32),
    Started,
    /// With the socket on which the server's DNS queries arrive.
    Resolver,
    /// The hub answers with whether the server may connect there.
    Connecting(SocketAddr),
    /// With a socket that listens on an allowed address.
    Listener,
}

pub(super) fn pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

pub(super) fn send(
    channel: impl AsFd,
    message: &impl Serialize,
    descriptor: Option<BorrowedFd>,
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    let text = serde_json::to_vec(message)?;
    rustix::net::sendmsg(channel, &[IoSlice::new(&text)], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// `None` once the other side has closed the channel.
pub(super) fn receive<T: DeserializeOwned>(channel: impl AsFd) -> io::Result<Option<(T, Option<OwnedFd>)>> {
    let (_, length) = rustix::net::recv(&channel, &mut [0u8; 0], RecvFlags::PEEK | RecvFlags::TRUNC)?;
    if length == 0 {
        return Ok(None);
    }
    let (mut text, mut space) = (vec![0; length], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(channel, &mut [IoSliceMut::new(&mut text)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok(Some((serde_json::from_slice(&text)?, descriptor)))
}
