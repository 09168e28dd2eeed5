//! Links the program so that it takes little memory on Linux. docs/performance.md has the reasons.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if !var("TARGET").unwrap_or_default().ends_with("-linux-gnu") {
        return;
    }
    // In a position-independent program, each of dozens of `connect` fronts gets its own copy of every page
    // that holds a pointer, which is half of a front's memory. Heap, stack and libraries stay randomized.
    println!("cargo::rustc-link-arg-bins=-no-pie");
}
