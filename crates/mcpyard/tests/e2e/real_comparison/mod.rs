//! Runs one script of calls against each real server twice, launched directly and imported into the hub, and
//! fails where the runs differ. `docs/comparison.md` describes it, and `scripts/compare` runs all of it.

mod harness;
mod scripts;
