//! Why an installer failed, recognised from its output, and what the user can do about it.

use std::fmt;

use crate::{Package, Registry};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Advice {
    UntrustedCertificate,
    Unreachable,
    AccessRefused,
    NeedsBuild,
    TooNew,
    NoPackage,
    NoVersion,
    NoDependency,
    DiskFull,
    NoPip,
}

impl fmt::Display for Advice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::UntrustedCertificate => {
                "the registry's certificate is not trusted. Behind a private CA, set \
                 NODE_EXTRA_CA_CERTS for npm and SSL_CERT_FILE for PyPI"
            }
            Self::Unreachable => {
                "the registry cannot be reached. Check the network, and the proxy and registry \
                 settings"
            }
            Self::AccessRefused => {
                "the registry refused access. Check the credentials in your npm, uv or pip settings"
            }
            Self::NeedsBuild => {
                "there is no wheel for this machine, and building from source runs the package's own \
                 code. If you trust it, set `allowScripts: true` under `package`"
            }
            Self::TooNew => {
                "a release that it needs is not among those old enough for npm's `min-release-age` or \
                 `before`, uv's `exclude-newer`, or `minAge`. Wait, or choose an older version"
            }
            Self::NoPackage => "the registry has no such package. Check the name and the registry settings",
            Self::NoVersion => "the registry has no such version. `mcpyard outdated` shows the latest",
            Self::NoDependency => {
                "one of its dependencies is missing from the registry, or has no version that fits. \
                 Check the registry settings, or choose another version of the server"
            }
            Self::DiskFull => "the disk is full. Free some space and try again",
            Self::NoPip => "this Python has no pip. Install uv or pip, and try again",
        })
    }
}

/// Each diagnosis with the lower-case phrases that indicate it.
pub(crate) type Patterns<T> = [(T, &'static [&'static str])];

const INSTALLER: &Patterns<Advice> = &[
    (Advice::DiskFull, &["enospc", "no space left on device"]),
    (
        Advice::UntrustedCertificate,
        &[
            "self_signed_cert",
            "unable_to_verify",
            "unable_to_get_issuer",
            "invalid peer certificate",
            "certificate_verify_failed",
        ],
    ),
    (
        Advice::AccessRefused,
        &["code e401", "code e403", "code eneedauth", "401 unauthorized", "403 forbidden"],
    ),
    (
        Advice::NeedsBuild,
        &[
            "no usable wheels",
            "building from source is disabled",
            "building source distributions is disabled",
        ],
    ),
    (Advice::NoPackage, &["code e404", "not found in the package registry"]),
    (
        Advice::TooNew,
        &["with a date before", "filtered by `exclude-newer", "published after the exclude newer"],
    ),
    (Advice::NoVersion, &["code etarget", "there is no version of"]),
    (
        Advice::Unreachable,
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
    (Advice::NoPip, &["no module named pip"]),
];

impl Advice {
    pub(crate) fn for_output(output: &str) -> Option<Advice> {
        first_match(INSTALLER, output)
    }

    pub(crate) fn is_about_access(self) -> bool {
        matches!(self, Self::UntrustedCertificate | Self::Unreachable | Self::AccessRefused)
    }
}

/// `NoDependency` if what is missing is a dependency. Both installers word that like a missing package.
pub(crate) fn for_dependency(package: &Package, advice: Option<Advice>, output: &str) -> Option<Advice> {
    let is_missing = matches!(advice, Some(Advice::NoPackage | Advice::NoVersion));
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
    is_dependency.then_some(Advice::NoDependency)
}

pub(crate) fn first_match<T: Copy>(patterns: &Patterns<T>, text: &str) -> Option<T> {
    let text = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    patterns.iter().find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase))).map(|row| row.0)
}
