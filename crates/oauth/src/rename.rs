//! Sign-ins follow a server to its new name.

use std::io;
use std::path::Path;

use crate::store::{Store, folder};

/// It blocks.
pub fn rename_server(data_dir: &Path, old: &str, new: &str) -> io::Result<()> {
    for file in folder(data_dir).read_dir().into_iter().flatten() {
        let file = file?;
        if let Some(rest) =
            file.file_name().to_str().and_then(|name| name.strip_prefix(old)?.strip_prefix('.'))
        {
            let renamed = file.path().with_file_name(format!("{new}.{rest}"));
            std::fs::rename(file.path(), &renamed)?;
            Store::preload_file(renamed);
        }
    }
    Ok(())
}
