//! Checks a fresh Python install against its wheels' own lists of files.

use std::io;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use crate::layout::{is_code, python_folder};

/// Whether a data file differs from its hash in `RECORD`. `uvx` hard-links files to uv's cache, so what a server
/// writes to a shipped file there ends up in later installs.
pub(super) fn has_altered_data(venv: &Path) -> io::Result<bool> {
    let site_packages = venv.join(python_folder(venv).unwrap_or_default()).join("site-packages");
    for entry in fs_err::read_dir(&site_packages)? {
        let Ok(record) = std::fs::read_to_string(entry?.path().join("RECORD")) else { continue };
        let mut rows = record.lines().filter_map(|row| row.rsplit_once(',')?.0.rsplit_once(','));
        // A file with no hash cannot be vouched for.
        let is_altered = |(file, hash): (&str, &str)| {
            let hash = hash.trim_start_matches("sha256=").trim_end_matches('=');
            let differs = |content| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(content)) != hash;
            let is_data = !file.starts_with("../") && !is_code(file.as_ref());
            is_data && std::fs::read(site_packages.join(file)).is_ok_and(differs)
        };
        if rows.any(is_altered) {
            return Ok(true);
        }
    }
    Ok(false)
}
