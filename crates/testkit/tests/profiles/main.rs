//! Tests each file in `profiles/` against its real package. `docs/profiles.md` describes the tests, and
//! `scripts/test-profiles` runs them. They need a network namespace, so they are only for Linux.

#[cfg(target_os = "linux")]
mod suite;

fn main() {
    let trials = cfg_select! {
        target_os = "linux" => suite::trials(),
        _ => Vec::new(),
    };
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit()
}
