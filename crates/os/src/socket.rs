//! Reading from local sockets and pipes without a runtime.

use std::io;
use std::os::fd::AsFd;

use bytes::BufMut;

/// Reads once into the spare capacity of `buffer`. Zeroing that first would make all of its pages resident.
#[allow(unsafe_code)]
pub fn read_into(source: impl AsFd, buffer: &mut impl BufMut) -> io::Result<usize> {
    // SAFETY: the system call only writes to the spare capacity, and only what it has written is taken.
    unsafe {
        let read = rustix::io::read(source, buffer.chunk_mut().as_uninit_slice_mut())?.0.len();
        buffer.advance_mut(read);
        Ok(read)
    }
}
