//! The next step for a failure, told from what the installer or the server printed.

use crate::{Install, Package, Registry};

const CERTIFICATE: &str = "the registry's certificate is not trusted. Behind a private CA, set \
    NODE_EXTRA_CA_CERTS for npm and SSL_CERT_FILE for PyPI";
const UNREACHABLE: &str =
    "the registry cannot be reached. Check the network, and the proxy and registry settings";
const REFUSED: &str = "the registry refused access. Check the credentials in your npm, uv or pip settings";
pub(crate) const NEEDS_BUILD: &str = "there is no wheel for this machine, and building from source runs the \
    package's own code. If you trust it, set `allowScripts: true` under `package`";
pub(crate) const TOO_NEW: &str = "a release that it needs is not among those old enough for npm's \
    `min-release-age` or `before`, uv's `exclude-newer`, or `minAge`. Wait, or choose an older version";
const NO_PACKAGE: &str = "the registry has no such package. Check the name and the registry settings";
const NO_VERSION: &str = "the registry has no such version. `mcpyard outdated` shows the latest";
const NO_DEPENDENCY: &str = "one of its dependencies is missing from the registry, or has no version that fits. \
    Check the registry settings, or choose another version of the server";

/// Advice, and the phrases (in lower case) that call for it. The first match counts.
type Signs = [(&'static str, &'static [&'static str])];

const INSTALLER: &Signs = &[
    ("the disk is full. Free some space and try again", &["enospc", "no space left on device"]),
    (
        CERTIFICATE,
        &[
            "self_signed_cert",
            "unable_to_verify",
            "unable_to_get_issuer",
            "invalid peer certificate",
            "certificate_verify_failed",
        ],
    ),
    (REFUSED, &["code e401", "code e403", "code eneedauth", "401 unauthorized", "403 forbidden"]),
    (
        NEEDS_BUILD,
        &[
            "no usable wheels",
            "building from source is disabled",
            "building source distributions is disabled",
        ],
    ),
    (NO_PACKAGE, &["code e404", "not found in the package registry"]),
    (TOO_NEW, &["with a date before", "filtered by `exclude-newer", "published after the exclude newer"]),
    (NO_VERSION, &["code etarget", "there is no version of"]),
    (
        UNREACHABLE,
        &[
            "econnrefused",
            "econnreset",
            "enotfound",
            "eai_again",
            "etimedout",
            "enetunreach",
            "enotcached",
            "code e50",
            "code e429",
            "failed to fetch",
            "failed to download",
            "request failed",
            "newconnectionerror",
        ],
    ),
    ("this Python has no pip. Install uv or pip, and try again", &["no module named pip"]),
];

const NEEDS_SCRIPTS: &str = "It looks as if the package needs its install scripts, which are not run by default. \
    If you trust it, set `allowScripts: true` under `package`";

/// These count only where a script was in fact skipped.
const MISSING_FILE: &Signs = &[(NEEDS_SCRIPTS, &["cannot find module", "enoent", "no such file"])];

const SKIPPED_SCRIPT: &Signs = &[(
    NEEDS_SCRIPTS,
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

const NODE: &Signs = &[
    (
        "Node.js is not on the server's PATH. Install it, or set PATH under `env`",
        &["env: 'node'", "env: ‘node’", "env: node:", "node: not found"],
    ),
    (
        "The package was made for another version of Node.js. Upgrade Node.js, or pin an older `version`",
        &["node_module_version", "err_unknown_builtin_module", "err_require_esm", "requires node"],
    ),
];

/// What to try for a server that was installed but did not come up.
pub fn failure_hint(package: &Package, install: &Install, stderr: &str) -> Option<String> {
    if package.registry != Registry::Npm {
        return None;
    }
    let script = || first_match(SKIPPED_SCRIPT, stderr).filter(|_| !package.allow_scripts);
    let lacks_file = || first_match(MISSING_FILE, stderr).filter(|_| !install.skipped_scripts.is_empty());
    first_match(NODE, stderr).or_else(script).or_else(lacks_file).map(str::to_owned)
}

pub(crate) fn for_installer(output: &str) -> Option<&'static str> {
    first_match(INSTALLER, output)
}

/// Both installers use the same words for a missing dependency as for a missing package.
pub(crate) fn for_dependency(package: &Package, advice: Option<&str>, output: &str) -> Option<&'static str> {
    let is_missing = matches!(advice, Some(NO_PACKAGE | NO_VERSION));
    let is_dependency = match package.registry {
        Registry::Npm => {
            let mut specs = output.split([' ', '\'']).filter_map(|word| word.rsplit_once('@'));
            is_missing
                && specs.any(|(name, _)| name != package.name && Registry::Npm.check_name(name).is_ok())
        }
        Registry::Pypi => {
            let mut needs =
                [" depends on ", " depend on "].into_iter().flat_map(|verb| output.split(verb).skip(1));
            (is_missing || advice.is_none()) && needs.any(|need| !need.starts_with("Python"))
        }
    };
    is_dependency.then_some(NO_DEPENDENCY)
}

pub(crate) fn is_about_access(advice: &str) -> bool {
    [CERTIFICATE, UNREACHABLE, REFUSED].contains(&advice)
}

fn first_match(signs: &Signs, text: &str) -> Option<&'static str> {
    let text = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    signs.iter().find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase))).map(|sign| sign.0)
}
