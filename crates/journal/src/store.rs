//! `activity.jsonl`: a line with the format, then one record a line. Records are appended, and the file is
//! written afresh once most of it is stale. A line torn by a crash costs only itself.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Bucket, Event};

const HEADER: &str = r#"{"format":1}"#;
const MIN_APPENDS: usize = 4000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Record {
    Event(Event),
    /// Replaces an earlier record of the same server and start.
    Bucket(Arc<str>, Bucket),
}

pub(crate) struct Store {
    path: PathBuf,
    /// How many records may be appended before the file is written afresh.
    appends_left: usize,
    is_failing: bool,
}

impl Store {
    pub fn open(path: PathBuf, mut restore: impl FnMut(Record)) -> Store {
        if let Ok(file) = File::open(&path) {
            let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_slice(&line).ok()).for_each(&mut restore);
        }
        Store { path, appends_left: 0, is_failing: false }
    }

    pub fn needs_rewrite(&self) -> bool {
        self.appends_left == 0
    }

    /// `records` is everything if [`Self::needs_rewrite`], and otherwise what is new.
    pub fn save(&mut self, records: &[Record]) {
        let outcome = self.write(records);
        if let Err(error) = &outcome {
            self.appends_left = 0;
            if !self.is_failing {
                tracing::warn!("calls and actions are kept in memory only, for now: {error}");
            }
        }
        self.is_failing = outcome.is_err();
    }

    fn write(&mut self, records: &[Record]) -> io::Result<()> {
        let mut lines = if self.needs_rewrite() { format!("{HEADER}\n").into_bytes() } else { Vec::new() };
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        // A hub whose data directory was deleted is about to exit, and must not bring it back.
        self.path.parent().map(|folder| folder.metadata()).transpose()?;
        if self.needs_rewrite() {
            self.appends_left = MIN_APPENDS.max(records.len());
            yard_os::fs::write(&self.path, &lines)
        } else {
            self.appends_left = self.appends_left.saturating_sub(records.len());
            File::options().append(true).open(&self.path)?.write_all(&lines)
        }
    }
}
