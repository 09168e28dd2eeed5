//! One of the user's files, read so that a save in progress or a named pipe does no harm.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use tokio::sync::Notify;
use yard_config::Error;

pub(super) struct WatchedFile<T> {
    path: PathBuf,
    load: fn(&Path) -> Result<T, Error>,
    /// As of the last read.
    stamp: Option<Stamp>,
    had_content: bool,
    is_blank: bool,
    /// The read of a pipe that is under way, and then what it gave.
    reading: Option<Receiver<Result<T, Error>>>,
    piped: Option<Result<T, Error>>,
    arrived: Arc<Notify>,
}

#[derive(PartialEq)]
enum Stamp {
    File {
        inode: u64,
        size: u64,
        changed: (i64, i64),
    },
    /// Each read changes a pipe's times.
    Pipe {
        inode: u64,
    },
}

impl<T: Clone + Default + PartialEq + Send + 'static> WatchedFile<T> {
    /// `arrived` is notified when a pipe has been read.
    pub fn new(path: PathBuf, load: fn(&Path) -> Result<T, Error>, arrived: Arc<Notify>) -> Self {
        WatchedFile {
            path,
            load,
            stamp: None,
            had_content: false,
            is_blank: true,
            reading: None,
            piped: None,
            arrived,
        }
    }

    fn current_stamp(&self) -> Option<Stamp> {
        let file = self.path.metadata().ok()?;
        Some(match file.file_type().is_fifo() {
            true => Stamp::Pipe { inode: file.ino() },
            false => Stamp::File {
                inode: file.ino(),
                size: file.size(),
                changed: (file.ctime(), file.ctime_nsec()),
            },
        })
    }

    pub fn has_changed(&mut self) -> bool {
        self.collect(Duration::ZERO) || self.current_stamp() != self.stamp
    }

    /// Why the file as it stands is not applied. `generate > file` leaves it empty for a while, or for good.
    pub fn held_back(&self) -> Option<String> {
        let path = self.path.display();
        match self.stamp {
            None | Some(Stamp::File { .. }) if self.is_blank && self.had_content => Some(format!(
                "{path} is empty or gone, so what it last had still holds. If that was meant, run `mcpyard reload`"
            )),
            Some(Stamp::Pipe { .. }) if self.reading.is_some() && self.piped.is_none() => Some(format!(
                "{path} is a named pipe that nothing has written to yet. Unlock or start its program"
            )),
            _ => None,
        }
    }

    /// `None` keeps what was last applied. An emptied file counts as empty only if the read `is_forced`.
    pub fn read(&mut self, is_forced: bool) -> Result<Option<T>, Error> {
        let stamp = self.current_stamp();
        if matches!(stamp, Some(Stamp::Pipe { .. })) {
            if stamp != self.stamp {
                self.reading = None;
                self.read_pipe();
            }
            self.collect(Duration::ZERO);
            return self.piped.clone().transpose();
        }
        (self.stamp, self.reading, self.piped) = (stamp, None, None);
        self.is_blank = yard_config::is_blank_file(&self.path);
        if self.held_back().is_some() && !is_forced {
            return Ok(None);
        }
        self.had_content = !self.is_blank;
        (self.load)(&self.path).map(Some)
    }

    /// Begins to read it if it is a pipe. That gets a thread of its own, as it may never end.
    pub fn read_pipe(&mut self) {
        let stamp = self.current_stamp();
        if self.reading.is_none() && matches!(stamp, Some(Stamp::Pipe { .. })) {
            let ((sender, reading), path) = (sync_channel(1), self.path.clone());
            let (load, arrived) = (self.load, self.arrived.clone());
            std::thread::spawn(move || {
                _ = sender.send(load(&path));
                arrived.notify_one();
            });
            (self.stamp, self.reading, self.had_content) = (stamp, Some(reading), true);
        }
    }

    pub fn is_reading(&self) -> bool {
        self.reading.is_some()
    }

    /// Takes what a pipe has given within `limit`, and returns whether there was anything.
    pub fn collect(&mut self, limit: Duration) -> bool {
        let Some(content) = self.reading.as_ref().and_then(|reading| reading.recv_timeout(limit).ok()) else {
            return false;
        };
        self.reading = None;
        // A password manager that stays locked closes the pipe with nothing in it.
        if content.as_ref().ok() != Some(&T::default()) {
            self.piped = Some(content);
        }
        true
    }
}
