//! Files and folders that only their owner can open.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;

/// Creates `path` and its missing parents with mode 0700.
pub fn create_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .map_err(|error| with_path("create", path, error))
}

/// For this user's sockets and locks, where the data directory will not do. It is under /tmp whatever TMPDIR says, as
/// MCP clients do not pass that variable on.
pub fn fallback_folder() -> PathBuf {
    format!("/tmp/mcpyard-{}", rustix::process::geteuid().as_raw()).into()
}

/// Replaces `path` with a 0600 file. A crash leaves the old content or the new, never a part.
pub fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    create_dir(folder)?;
    let replace = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    replace().map_err(|error| with_path("write", path, error))
}

/// Opens `path` for appending, and creates it with mode 0600 if it is missing.
pub fn open_private(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        create_dir(folder)?;
    }
    Ok(fs_err::OpenOptions::new().create(true).append(true).mode(0o600).open(path)?.into_file())
}

/// Waits for the exclusive lock on `path`, which lasts until the returned file is dropped.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = open_private(path)?;
    file.lock()?;
    Ok(file)
}

fn with_path(action: &str, path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {action} {}: {error}", path.display()))
}
