//! Temporary files and folders that are created and deleted off the I/O thread.

use std::io::{self, Write};
use std::ops::Deref;

use tempfile::{NamedTempFile, TempDir};

use crate::blocking;

/// Holds `None` only while it is dropped.
pub(crate) struct Temp<T: Send + 'static>(Option<T>);

impl Temp<TempDir> {
    pub async fn dir() -> io::Result<Self> {
        blocking(tempfile::tempdir).await.map(Temp::from)
    }
}

impl Temp<NamedTempFile> {
    pub async fn file(content: String) -> io::Result<Self> {
        let create = move || {
            let mut file = NamedTempFile::new()?;
            file.write_all(content.as_bytes()).map(|()| file)
        };
        blocking(create).await.map(Temp::from)
    }
}

impl<T: Send> From<T> for Temp<T> {
    fn from(inner: T) -> Self {
        Temp(Some(inner))
    }
}

impl<T: Send> Deref for Temp<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it has not been dropped")
    }
}

impl<T: Send> Drop for Temp<T> {
    fn drop(&mut self) {
        if let (Some(inner), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(move || drop(inner));
        }
    }
}
