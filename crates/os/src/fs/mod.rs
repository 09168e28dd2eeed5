//! Owner-only files that are written whole and carry a format version.

mod document;
mod private;
mod sync;

pub use document::{Document, Error, load, save, update};
pub use private::{create_dir, fallback_folder, lock, open_private, write};
pub use sync::sync_file_system;
