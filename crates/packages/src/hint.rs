//! Why an installed server failed to start, recognised from its stderr.

use std::fmt;

use crate::advice::{Patterns, first_match};
use crate::{Install, Package, Registry};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hint {
    NeedsScripts,
    NodeMissing,
    WrongNodeVersion,
}

impl fmt::Display for Hint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::NeedsScripts => {
                "It looks as if the package needs its install scripts, which are not run by default. \
                 If you trust it, set `allowScripts: true` under `package`"
            }
            Self::NodeMissing => "Node.js is not on the server's PATH. Install it, or set PATH under `env`",
            Self::WrongNodeVersion => {
                "The package was made for another version of Node.js. Upgrade Node.js, or pin an older \
                 `version`"
            }
        })
    }
}

/// Used only if an install script was in fact skipped.
const MISSING_FILE: &Patterns<Hint> =
    &[(Hint::NeedsScripts, &["cannot find module", "enoent", "no such file"])];

const SKIPPED_SCRIPT: &Patterns<Hint> = &[(
    Hint::NeedsScripts,
    &[
        "bindings file",
        ".node'",
        ".node\"",
        "build/release",
        "no native build",
        "postinstall",
        "install script",
        "failed to install correctly",
        "npm rebuild",
        "node-gyp",
        "prebuild",
    ],
)];

const NODE: &Patterns<Hint> = &[
    (Hint::NodeMissing, &["env: 'node'", "env: ‘node’", "env: node:", "node: not found"]),
    (
        Hint::WrongNodeVersion,
        &["node_module_version", "err_unknown_builtin_module", "err_require_esm", "requires node"],
    ),
];

/// What to try for a server that was installed but did not come up.
pub fn failure_hint(package: &Package, install: &Install, stderr: &str) -> Option<Hint> {
    if package.registry != Registry::Npm {
        return None;
    }
    let script = || first_match(SKIPPED_SCRIPT, stderr).filter(|_| !package.allow_scripts);
    let lacks_file = || first_match(MISSING_FILE, stderr).filter(|_| !install.skipped_scripts.is_empty());
    first_match(NODE, stderr).or_else(script).or_else(lacks_file)
}
