//! The hub's own log: on stderr, or in `hub.log` for a hub on demand.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::locations::Locations;
use crate::on_demand::LOG_FILE;

/// At this size, the log is rotated to `hub.old.log`.
const MAX_FILE_BYTES: i64 = 1 << 20;
/// Further lines are dropped while stderr is blocked, so that the hub never waits for it.
const MAX_QUEUED_LINES: usize = 1024;

/// The file to which stderr has been redirected.
static FILE: OnceLock<PathBuf> = OnceLock::new();

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Lines are written by a thread of their own, until the result is dropped.
pub fn start(format: Format) -> WorkerGuard {
    let (output, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(MAX_QUEUED_LINES).finish(RotatingStderr);
    // Only our own crates are logged, since libraries may log URLs and tokens.
    let own = Targets::new().with_target("mcpyard", Level::INFO).with_target("yard_", Level::INFO);
    let lines =
        tracing_subscriber::fmt::layer().with_writer(output).with_target(false).log_internal_errors(false);
    let lines = match format {
        Format::Json => lines.json().flatten_event(true).boxed(),
        Format::Text if io::stderr().is_terminal() => lines.without_time().boxed(),
        Format::Text => lines.boxed(),
    };
    tracing_subscriber::registry().with(lines).with(own).init();
    guard
}

struct RotatingStderr;

impl io::Write for RotatingStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let is_full = || rustix::fs::fstat(io::stderr()).is_ok_and(|file| file.st_size >= MAX_FILE_BYTES);
        // Rotating a deleted log would recreate the data directory.
        if let Some(path) = FILE.get().filter(|path| is_full() && path.exists()) {
            rotate(path);
        }
        // `Stderr` has a lock, on which a blocked write would hold up the I/O thread's own messages.
        Ok(rustix::io::write(io::stderr(), bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends stderr to the log file. This closes the pipe to the process that started the hub, which takes that as the
/// sign that the hub listens.
pub fn redirect_to_file(locations: &Locations) {
    rotate(FILE.get_or_init(|| locations.data_dir.join(LOG_FILE)));
}

fn rotate(path: &Path) {
    _ = std::fs::rename(path, path.with_extension("old.log"));
    if let Ok(file) = yard_os::fs::open_private(path).or_else(|_| std::fs::File::create("/dev/null")) {
        _ = rustix::stdio::dup2_stderr(file);
    }
}
