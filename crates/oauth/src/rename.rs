//! Sign-ins follow a server to its new name.

use std::io;
use std::path::Path;

use yard_os::fs::{documents_in, rename_document};

use crate::store::{Store, folder};

/// It blocks.
pub fn rename_server(data_dir: &Path, old: &str, new: &str) -> io::Result<()> {
    for file in documents_in(&folder(data_dir)) {
        if let Some(rest) =
            file.file_name().and_then(|name| name.to_str()?.strip_prefix(old)?.strip_prefix('.'))
        {
            let renamed = file.with_file_name(format!("{new}.{rest}"));
            rename_document(&file, &renamed)?;
            Store::preload_file(renamed);
        }
    }
    Ok(())
}
