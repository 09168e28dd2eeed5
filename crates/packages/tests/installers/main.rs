//! Real npm, uv and pip against a registry on loopback.

mod bench;
mod choosing;
mod data;
mod deployment;
mod first_install;
mod installing;
mod resolving;
mod settings;

/// Makes a test for each registry from each of the async functions.
macro_rules! on_both_registries {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn npm() {
                super::$name(crate::bench::Bench::new(yard_packages::Registry::Npm)).await;
            }

            #[tokio::test]
            async fn pypi() {
                super::$name(crate::bench::Bench::new(yard_packages::Registry::Pypi)).await;
            }
        }
    )+};
}
use on_both_registries;
