//! Flushing many files at once.

use std::fs::File;
use std::io;
use std::path::Path;

/// Flushes the whole file system that holds `folder`, which is much faster than a flush for each of many files.
pub fn sync_file_system(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(&folder)?;
    #[cfg(not(target_os = "linux"))]
    rustix::fs::sync();
    folder.sync_all()
}
