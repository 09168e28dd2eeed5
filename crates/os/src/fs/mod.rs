//! Owner-only files that are written whole and carry a format version.

mod document;
mod private;
mod shared;
mod sync;

pub use document::{Document, Error, load, remove_document, rename_document, save, update};
pub use private::{create_dir, fallback_folder, lock, open_private, write};
pub use shared::{
    Change, DocumentStore, documents_in, is_common_document, share_documents, shares_documents,
};
pub use sync::sync_file_system;
