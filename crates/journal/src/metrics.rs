//! The text that Prometheus scrapes.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{Counter, Gauge, Histogram};
use prometheus_client::registry::Registry;
use yard_api::{Outcome, ServerView, Status};

pub const PROMETHEUS_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The upper bounds of the latency histogram.
const BOUNDS_MICROS: [u64; 9] =
    [1_000, 5_000, 25_000, 100_000, 500_000, 2_500_000, 10_000_000, 60_000_000, 300_000_000];

/// One server's calls since the hub started.
#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    by_outcome: [u64; Outcome::ALL.len()],
    /// The histogram's counts. The last is for calls slower than every bound.
    by_latency: [u64; BOUNDS_MICROS.len() + 1],
    micros: u64,
}

impl Totals {
    pub fn count(&mut self, outcome: Outcome, micros: u64) {
        self.by_outcome[outcome as usize] += 1;
        self.by_latency[BOUNDS_MICROS.partition_point(|&bound| bound < micros)] += 1;
        self.micros = self.micros.saturating_add(micros);
    }
}

type Reading = fn(&ServerView) -> u64;

const SERVER_GAUGES: [(&str, &str, Reading); 4] = [
    ("server_tools", "Tools that the server exposes.", |server| server.tools as u64),
    ("server_processes", "Its running processes or connections.", |server| server.processes.len() as u64),
    ("server_open_calls", "Its calls in flight.", |server| {
        server.processes.iter().map(|process| process.open_calls as u64).sum()
    }),
    ("server_memory_bytes", "Memory of its processes.", |server| {
        server.processes.iter().filter_map(|process| process.memory_bytes).sum()
    }),
];

#[derive(Debug)]
pub(crate) struct Scrape {
    pub status: Status,
    pub totals: Vec<(Arc<str>, Totals)>,
}

impl Scrape {
    pub fn into_text(self) -> String {
        let mut registry = Registry::with_prefix("mcpyard");
        registry.register_collector(Box::new(self));
        let mut page = String::new();
        text::encode(&mut page, &registry).expect("writing to a string cannot fail");
        page
    }

    fn encode_calls(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let mut calls = encoder.encode_descriptor("calls", "Tool calls that have ended.", None, Counter)?;
        for (server, totals) in &self.totals {
            for (outcome, count) in Outcome::ALL.iter().zip(&totals.by_outcome) {
                let labels = [("server", &**server), ("outcome", &outcome.to_string())];
                calls.encode_family(&labels)?.encode_counter::<NoLabelSet, _, u64>(count, None)?;
            }
        }
        let seconds = |micros: u64| micros as f64 / 1e6;
        let help = "How long tool calls took.";
        let mut durations = encoder.encode_descriptor("call_duration_seconds", help, None, Histogram)?;
        for (server, totals) in &self.totals {
            let bounds = BOUNDS_MICROS.into_iter().map(seconds).chain([f64::MAX]);
            let buckets: Vec<_> = bounds.zip(totals.by_latency).collect();
            let (sum, count) = (seconds(totals.micros), totals.by_latency.iter().sum());
            let labels = [("server", &**server)];
            durations.encode_family(&labels)?.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)?;
        }
        Ok(())
    }

    fn encode_status(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let Status { hub, servers, sessions, .. } = &self.status;
        let mut states =
            encoder.encode_descriptor("server_state", "1 for the state it is in.", None, Gauge)?;
        for server in servers {
            let labels = [("server", server.name.as_str()), ("state", &server.state.to_string())];
            states.encode_family(&labels)?.encode_gauge(&1i64)?;
        }
        for (name, help, read) in SERVER_GAUGES {
            let mut gauge = encoder.encode_descriptor(name, help, None, Gauge)?;
            for server in servers {
                gauge.encode_family(&[("server", server.name.as_str())])?.encode_gauge(&read(server))?;
            }
        }
        for (name, help, value) in [
            ("sessions", "Open sessions.", Some(sessions.len() as u64)),
            ("memory_bytes", "Memory of the hub itself.", hub.memory_bytes),
            ("start_time_seconds", "When the hub started.", hub.started_at.as_second().try_into().ok()),
        ] {
            if let Some(value) = value {
                encoder.encode_descriptor(name, help, None, Gauge)?.encode_gauge(&value)?;
            }
        }
        Ok(())
    }
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        self.encode_calls(&mut encoder)?;
        self.encode_status(&mut encoder)
    }
}
