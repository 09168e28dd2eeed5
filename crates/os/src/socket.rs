//! A Unix socket that wakes the hub only when there is something to do.
//!
//! Tokio's own always asks to hear of room to write, and Linux announces that each time the other side reads.

use std::io::{self, ErrorKind, IoSlice, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::BufMut;
use futures_util::future::BoxFuture;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

/// How often a full socket is tried while the hub has no descriptor to spare.
const WITHOUT_DESCRIPTORS: Duration = Duration::from_millis(20);

pub struct Reader(AsyncFd<Arc<UnixStream>>);

pub struct Writer {
    socket: Arc<UnixStream>,
    room: Option<BoxFuture<'static, ()>>,
}

pub fn split(socket: UnixStream) -> io::Result<(Reader, Writer)> {
    socket.set_nonblocking(true)?;
    let socket = Arc::new(socket);
    Ok((Reader(register(socket.clone(), Interest::READABLE)?), Writer { socket, room: None }))
}

#[allow(unsafe_code)]
fn register(socket: Arc<UnixStream>, interest: Interest) -> io::Result<AsyncFd<Arc<UnixStream>>> {
    // SAFETY: a socket keeps its one descriptor open for as long as the `Arc` lives.
    Ok(unsafe { AsyncFd::register_with_interest(socket, interest) }?)
}

/// Reads once into the spare room of `buffer`, without zeroing that first.
#[allow(unsafe_code)]
pub fn read_into(source: impl AsFd, buffer: &mut impl BufMut) -> io::Result<usize> {
    // SAFETY: the system call only writes to the room, and only what it has written is taken.
    unsafe {
        let read = rustix::io::read(source, buffer.chunk_mut().as_uninit_slice_mut())?.0.len();
        buffer.advance_mut(read);
        Ok(read)
    }
}

impl AsyncRead for Reader {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        loop {
            let mut readiness = ready!(self.0.poll_read_ready(context))?;
            if let Ok(read) = readiness.try_io(|socket| read_into(socket, buffer)) {
                // Unless it filled the buffer, the read has taken all that there was.
                if read? > 0 && buffer.remaining() > 0 {
                    readiness.clear_ready();
                }
                return Poll::Ready(Ok(()));
            }
        }
    }
}

impl AsyncWrite for Writer {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        loop {
            if let Some(room) = &mut self.room {
                ready!(room.as_mut().poll(context));
                self.room = None;
            }
            match (&*self.socket).write_vectored(slices) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.room = Some(Box::pin(until_writable(self.socket.try_clone())));
                }
                written => return Poll::Ready(written),
            }
        }
    }

    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket.shutdown(Shutdown::Write))
    }
}

/// A descriptor can be registered only once, so this takes a second one.
async fn until_writable(socket: io::Result<UnixStream>) {
    match socket.and_then(|socket| register(socket.into(), Interest::WRITABLE)) {
        Ok(socket) => _ = socket.writable().await,
        Err(_) => tokio::time::sleep(WITHOUT_DESCRIPTORS).await,
    }
}
