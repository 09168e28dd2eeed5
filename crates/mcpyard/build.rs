//! Links the program so that it takes little memory on Linux. docs/performance.md has the reasons.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=code-order.ld");
    let setting = |name| var(name).unwrap_or_default();
    if !setting("TARGET").ends_with("-linux-gnu") {
        return;
    }
    // In a position-independent program, each of dozens of `connect` fronts gets its own copy of every page
    // that holds a pointer, which is half of a front's memory. Heap, stack and libraries stay randomized.
    println!("cargo::rustc-link-arg-bins=-no-pie");

    // The usual linkers take the script, but mold and gold do not.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let has_own_linker = var("RUSTC_LINKER").is_ok() || flags.contains("link");
    if setting("PROFILE") == "release" && !has_own_linker {
        println!("cargo::rustc-link-arg-bins=-T{}/code-order.ld", setting("CARGO_MANIFEST_DIR"));
    }
}
