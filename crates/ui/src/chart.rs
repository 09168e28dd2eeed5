//! The last 24 hours, drawn as SVG.

use askama::Template;
use yard_api::words::{LocalTime, Quantity};
use yard_journal::Bucket;

/// A bar stands for half an hour.
const BUCKETS_PER_BAR: usize = 2;
const BUCKETS_PER_SPARK: usize = 4;

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    title: &'static str,
    tone: &'static str,
    figure: String,
    remark: String,
    /// The value of the tallest bar.
    peak: String,
    bars: Vec<Bar>,
}

struct Bar {
    /// In percent of the chart's height.
    height: u64,
    label: String,
}

/// Calls, errors and latency.
pub fn charts(day: &[Bucket]) -> [Chart; 3] {
    let (whole, parts) = (Bucket::sum(day), sums(day, BUCKETS_PER_BAR));
    let chart = |title, tone, read: fn(&Bucket) -> u64, show: fn(u64) -> String, remark| {
        let peak = parts.iter().map(read).max().unwrap_or_default();
        let bar = |part: &Bucket| Bar {
            height: scaled(read(part), peak, 100),
            label: format!("{}: {}", part.start.formatted("%R"), show(read(part))),
        };
        let figure = if whole.calls == 0 { "–".into() } else { show(read(&whole)) };
        let remark = if whole.calls == 0 { "none in 24 hours".into() } else { remark };
        let peak = if peak == 0 { String::new() } else { show(peak) };
        Chart { title, tone, figure, remark, peak, bars: parts.iter().map(bar).collect() }
    };
    let share = format!("{:.1}% of calls", 100.0 * whole.errors as f64 / whole.calls.max(1) as f64);
    let slowest = format!("mean; slowest {}", whole.slowest_micros.as_latency());
    [
        chart("Calls", "calls", |it| it.calls, Quantity::grouped, "in 24 hours".into()),
        chart("Errors", "errors", |it| it.errors, Quantity::grouped, share),
        chart("Latency", "latency", mean_micros, Quantity::as_latency, slowest),
    ]
}

pub fn mean_micros(bucket: &Bucket) -> u64 {
    bucket.total_micros.checked_div(bucket.calls).unwrap_or_default()
}

/// An SVG path with a stroke for each hour's calls, in a box of 72 by 16.
pub fn sparkline(day: &[Bucket]) -> String {
    let hours = sums(day, BUCKETS_PER_SPARK);
    let peak = hours.iter().map(|hour| hour.calls).max().unwrap_or_default();
    let busy = hours.iter().enumerate().filter(|(_, hour)| hour.calls > 0);
    busy.map(|(at, hour)| format!("M{} 16v-{}", 3 * at + 1, scaled(hour.calls, peak, 16))).collect()
}

fn sums(day: &[Bucket], each: usize) -> Vec<Bucket> {
    day.chunks(each).map(Bucket::sum).collect()
}

/// Scales `value` so that `peak` becomes `full`. Any value above zero stays visible.
fn scaled(value: u64, peak: u64, full: u64) -> u64 {
    if value == 0 { 0 } else { (value.saturating_mul(full) / peak).max(2) }
}
