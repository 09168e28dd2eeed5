//! The last lines of each server's log. They are kept in memory only.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const MAX_LINE_BYTES: usize = 8 << 10;
const MAX_LINES_PER_SERVER: usize = 1000;
const MAX_BYTES_PER_SERVER: usize = 128 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    /// Counts up from 1, across all servers.
    pub number: u64,
    pub at: Timestamp,
    pub server: Arc<str>,
    pub text: Box<str>,
}

/// The last `limit` lines whose number is above `after`.
#[derive(Clone, Debug)]
pub struct LogQuery {
    /// `None` is every server.
    pub servers: Option<Vec<String>>,
    pub after: u64,
    pub limit: usize,
}

#[derive(Default)]
pub(crate) struct Logs {
    by_server: HashMap<Arc<str>, Log>,
    last_number: u64,
}

#[derive(Default)]
struct Log {
    lines: VecDeque<LogLine>,
    bytes: usize,
}

impl Logs {
    pub fn push(&mut self, server: &str, text: &str) {
        let server =
            self.by_server.get_key_value(server).map_or_else(|| server.into(), |(name, _)| name.clone());
        let log = self.by_server.entry(server.clone()).or_default();
        let text: Box<str> = crate::truncate(text, MAX_LINE_BYTES).into();
        self.last_number += 1;
        log.bytes += text.len();
        log.lines.push_back(LogLine { number: self.last_number, at: Timestamp::now(), server, text });
        while log.lines.len() > MAX_LINES_PER_SERVER || log.bytes > MAX_BYTES_PER_SERVER {
            log.bytes -= log.lines.pop_front().map_or(0, |line| line.text.len());
        }
    }

    pub fn find(&self, query: &LogQuery) -> Vec<LogLine> {
        let logs: Vec<&Log> = match &query.servers {
            Some(servers) => {
                servers.iter().filter_map(|server| self.by_server.get(server.as_str())).collect()
            }
            None => self.by_server.values().collect(),
        };
        let newest = logs.into_iter().flat_map(|log| {
            log.lines.iter().rev().take_while(|line| line.number > query.after).take(query.limit)
        });
        let mut found: Vec<_> = newest.collect();
        found.sort_by_key(|line| line.number);
        found[found.len().saturating_sub(query.limit)..].iter().copied().cloned().collect()
    }

    pub fn forget(&mut self, server: &str) {
        self.by_server.remove(server);
    }
}
