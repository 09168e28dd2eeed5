//! Keeps `ssh` working in an ordinary user's namespace. Root's files seem to be `nobody`'s there, and `ssh` refuses
//! to include such a file, so it is shown copies that the user owns.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::mounts::replace_file;

const MAX_FILES: usize = 64;

pub(super) fn adopt_settings(scratch: &Path) -> Result<()> {
    let user = rustix::process::geteuid().as_raw();
    let home = std::env::var_os("HOME").map(PathBuf::from).unwrap_or_default();
    // Each file with the folder in which its relative includes are.
    let mut pending = vec![
        ("/etc/ssh/ssh_config".into(), "/etc/ssh".into()),
        (home.join(".ssh/config"), home.join(".ssh")),
    ];
    let mut seen = BTreeSet::<PathBuf>::new();
    while let Some((file, base)) = pending.pop().filter(|_| seen.len() < MAX_FILES) {
        let Some(found) = file.metadata().ok().filter(|it| it.is_file() && seen.insert(file.clone())) else {
            continue;
        };
        let Ok(text) = fs::read_to_string(&file) else { continue };
        for pattern in text.lines().filter_map(included).flatten() {
            let pattern =
                pattern.strip_prefix("~/").map_or_else(|| base.join(pattern), |rest| home.join(rest));
            pending.extend(matching(&pattern).map(|file| (file, base.clone())));
        }
        // A copy would make a file that others can write look safe.
        if ![user, 0].contains(&found.uid()) && found.mode() & 0o022 == 0 {
            replace_file(&file, text.as_bytes(), scratch)?;
        }
    }
    Ok(())
}

fn included(line: &str) -> Option<impl Iterator<Item = &str>> {
    let mut words = line.split([' ', '\t', '=', '"']).filter(|word| !word.is_empty());
    words.next()?.eq_ignore_ascii_case("include").then_some(words)
}

fn matching(pattern: &Path) -> impl Iterator<Item = PathBuf> {
    let glob = globset::Glob::new(&pattern.file_name().unwrap_or_default().to_string_lossy());
    let entries = pattern.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let mut entries = entries.peekable();
    let matcher = entries.peek().and(glob.ok()).map(|glob| glob.compile_matcher());
    entries
        .filter(move |it| matcher.as_ref().is_some_and(|glob| glob.is_match(it.file_name())))
        .map(|it| it.path())
}
