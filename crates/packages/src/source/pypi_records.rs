//! Checks a fresh Python install against its wheels' own lists of files.

use std::io;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

/// `uvx` links its files to uv's cache, so what a server writes to a shipped file there ends up in later installs.
pub(super) fn has_altered_data(site_packages: &Path) -> io::Result<bool> {
    for entry in fs_err::read_dir(site_packages)? {
        let Ok(record) = std::fs::read_to_string(entry?.path().join("RECORD")) else { continue };
        let rows = record.lines().filter_map(|row| row.rsplit_once(',')?.0.rsplit_once(",sha256="));
        let is_altered = |(file, hash): (&str, &str)| {
            let is_data = !file.starts_with("../") && !crate::shelf::is_code(file.as_ref());
            is_data
                && std::fs::read(site_packages.join(file)).is_ok_and(|content| {
                    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(content)) != hash.trim_end_matches('=')
                })
        };
        if rows.into_iter().any(is_altered) {
            return Ok(true);
        }
    }
    Ok(false)
}
