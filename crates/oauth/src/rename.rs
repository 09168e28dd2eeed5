//! Sign-ins follow a server to its new name.

use std::io;
use std::path::Path;

pub fn rename_server(data_dir: &Path, old: &str, new: &str) -> io::Result<()> {
    for file in data_dir.join("oauth").read_dir().into_iter().flatten() {
        let file = file?;
        if let Some(rest) =
            file.file_name().to_str().and_then(|name| name.strip_prefix(old)?.strip_prefix('.'))
        {
            std::fs::rename(file.path(), file.path().with_file_name(format!("{new}.{rest}")))?;
        }
    }
    Ok(())
}
