//! How recent the dependencies of an install may be.

use jiff::Timestamp;

/// Which releases of its dependencies an install may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolve {
    Today,
    Before(Timestamp),
    /// Releases that existed when the version came out. This can fix an old version that no longer starts.
    AsOfRelease,
    /// Today's releases again, after `AsOfRelease` did not help.
    NotAsOfRelease,
}
