//! Flushing many files at once.

use std::fs::File;
use std::io;
use std::path::Path;

#[cfg(target_os = "linux")]
use rustix::fs::syncfs;

/// Flushes the whole file system that holds `folder`, which is much faster than a flush for each of many files.
pub fn sync_file_system(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    syncfs(&folder)?;
    folder.sync_all()
}

/// macOS has no `syncfs`, and its `sync` returns before the data is written.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn syncfs(file: &File) -> io::Result<()> {
    use std::ffi::c_int;
    use std::os::fd::AsRawFd;

    const SYNC_VOLUME_WAIT: c_int = 0x02;
    // SAFETY: this is its declaration in <unistd.h>. It takes no pointers, and returns 0 or an error number.
    unsafe extern "C" {
        safe fn fsync_volume_np(fd: c_int, flags: c_int) -> c_int;
    }
    match fsync_volume_np(file.as_raw_fd(), SYNC_VOLUME_WAIT) {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}
