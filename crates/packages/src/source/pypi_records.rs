//! Checks a fresh Python install against its wheels' own lists of files.

use std::io;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

/// `uvx` links its files to uv's cache, so what a server writes to a shipped file there ends up in later installs.
pub(super) fn has_altered_data(site_packages: &Path) -> io::Result<bool> {
    for entry in fs_err::read_dir(site_packages)? {
        let Ok(record) = std::fs::read_to_string(entry?.path().join("RECORD")) else { continue };
        let mut rows = record.lines().filter_map(|row| row.rsplit_once(',')?.0.rsplit_once(','));
        // A file with no hash cannot be vouched for.
        let is_altered = |(file, hash): (&str, &str)| {
            let hash = hash.trim_start_matches("sha256=").trim_end_matches('=');
            let differs = |content| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(content)) != hash;
            let is_data = !file.starts_with("../") && !crate::install_dir::is_code(file.as_ref());
            is_data && std::fs::read(site_packages.join(file)).is_ok_and(differs)
        };
        if rows.any(is_altered) {
            return Ok(true);
        }
    }
    Ok(false)
}
