//! A server's entry as a form, and back.

pub mod file;
mod form;
mod parse;
mod secrets;
mod settings;

pub use form::EntryForm;
pub use settings::Shape;
