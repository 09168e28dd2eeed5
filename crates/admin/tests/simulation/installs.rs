//! An `npm` that installs any version of any package at once, from nowhere.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use rustix::process::{WaitId, WaitIdOptions, waitid};

pub const VERSIONS: [&str; 4] = ["1.0.0", "2.0.0", "3.0.0", BROKEN_VERSION];
/// It installs, and does not come up.
pub const BROKEN_VERSION: &str = "0.0.13";

const NPM: &str = r#"#!/bin/sh
if [ "$1" = view ]; then
  echo '{"version": "1.0.0"}'
  exit
elif [ "$1" = outdated ]; then
  echo '{"notes": {"wanted": "1.0.0"}}'
  exit 1
fi
mkdir -p node_modules/notes node_modules/.bin
: >node_modules/notes/main.js
ln -s ../notes/main.js node_modules/.bin/notes
echo '{"packages": {"node_modules/notes": {"bin": {"notes": "main.js"}}}}' >package-lock.json
"#;

/// Gives a PATH that leads to it.
pub fn place_npm(folder: &Path) -> String {
    std::fs::write(folder.join("npm"), NPM).unwrap();
    std::fs::set_permissions(folder.join("npm"), PermissionsExt::from_mode(0o755)).unwrap();
    format!("{}:/usr/bin:/bin", folder.display())
}

/// A paused clock leaps ahead whenever no task is ready, and would time every real process out.
pub async fn hold_the_clock_for_installers() {
    let has_child =
        || waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT).is_ok();
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        while has_child() {
            _ = tokio::task::spawn_blocking(|| std::thread::sleep(Duration::from_millis(1))).await;
        }
    }
}
