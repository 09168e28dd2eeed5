//! Package names in the forms in which they are compared and stored.

use crate::{Package, Registry};

/// The name without its npm scope or its Python extras, spelled one way.
pub fn short_name(package: &Package) -> String {
    let unscoped = package.name.rsplit('/').next().unwrap_or_default();
    normalized(unscoped.split('[').next().unwrap_or_default())
}

pub(crate) fn normalized(name: &str) -> String {
    name.to_lowercase().split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

/// Identifies a package in `versions.json`. Python extras are left out, so adding one keeps the version and the data.
pub(crate) fn identity(package: &Package) -> String {
    match package.registry {
        Registry::Npm => format!("npm:{}", package.name),
        Registry::Pypi => format!("pypi:{}", short_name(package)),
    }
}
