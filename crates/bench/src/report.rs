//! Samples, and the Markdown tables made of them.

use std::fmt;

use indexmap::{IndexMap, IndexSet};

pub const MCPYARD: &str = "mcpyard";
pub const FLOOR: &str = "floor";

/// What mcpyard's median in a row must be.
#[derive(Clone, Copy)]
pub enum Target {
    TimesLess(f64, &'static str),
    TimesMore(f64, &'static str),
    /// Like `TimesLess`, after subtracting the floor, which is the same work with no hub, from both.
    TimesLessAboveFloor(f64, &'static str),
    WithinPercent(f64, &'static str),
    AtMost(f64),
}

#[derive(Default)]
pub struct Row {
    samples: IndexMap<String, Vec<f64>>,
    target: Option<Target>,
}

impl Row {
    pub fn add(&mut self, column: &str, sample: f64) {
        self.samples.entry(column.into()).or_default().push(sample);
    }

    pub fn target(&mut self, target: Target) -> &mut Row {
        self.target = Some(target);
        self
    }

    fn median(&self, column: &str) -> Option<f64> {
        Some(median(&mut self.samples.get(column)?.clone()))
    }

    fn cell(&self, column: &str) -> Option<String> {
        let mut samples = self.samples.get(column)?.clone();
        let middle = three_digits(median(&mut samples));
        Some(match samples[..] {
            [lowest, .., highest] => format!("{middle} ({}–{})", three_digits(lowest), three_digits(highest)),
            _ => middle,
        })
    }

    fn verdict(&self) -> Option<String> {
        let ours = self.median(MCPYARD)?;
        let ratio = |ratio: f64, words: &str, peer: &str, wanted: f64| {
            (format!("{}× {words} {peer}; target {wanted}×", three_digits(ratio)), ratio >= wanted)
        };
        let (text, is_met) = match self.target? {
            Target::TimesLess(wanted, peer) => ratio(self.median(peer)? / ours, "less than", peer, wanted),
            Target::TimesMore(wanted, peer) => ratio(ours / self.median(peer)?, "more than", peer, wanted),
            Target::TimesLessAboveFloor(wanted, peer) => {
                let floor = self.median(FLOOR)?;
                ratio(
                    (self.median(peer)? - floor) / (ours - floor),
                    "less above the floor than",
                    peer,
                    wanted,
                )
            }
            Target::WithinPercent(wanted, peer) => {
                let percent = (ours / self.median(peer)? - 1.0) * 100.0;
                (format!("{percent:+.1}% on {peer}; target {wanted}%"), percent <= wanted)
            }
            Target::AtMost(wanted) => (format!("at most {wanted}"), ours <= wanted),
        };
        Some(format!("{text}: {}", if is_met { "met" } else { "**missed**" }))
    }
}

pub struct Table {
    title: String,
    rows: IndexMap<String, Row>,
}

impl Table {
    pub fn new(title: impl Into<String>) -> Table {
        Table { title: title.into(), rows: IndexMap::new() }
    }

    pub fn row(&mut self, label: &str) -> &mut Row {
        self.rows.entry(label.into()).or_default()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: IndexSet<&String> = self.rows.values().flat_map(|row| row.samples.keys()).collect();
        let has_targets = self.rows.values().any(|row| row.verdict().is_some());
        writeln!(out, "### {}\n", self.title)?;
        let mut line = |first: &str, cell: &dyn Fn(&str) -> String, last: String| {
            let cells = columns.iter().map(|column| cell(column)).chain(has_targets.then_some(last));
            writeln!(out, "| {first} | {} |", Vec::from_iter(cells).join(" | "))
        };
        line("Work", &|column| column.into(), "Target".into())?;
        line("---", &|_| "---".into(), "---".into())?;
        self.rows.iter().try_for_each(|(label, row)| {
            line(label, &|column| row.cell(column).unwrap_or_default(), row.verdict().unwrap_or_default())
        })
    }
}

/// Sorts the samples and returns their median.
pub fn median(samples: &mut [f64]) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
}

/// Formats a number to three significant digits.
fn three_digits(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        size => {
            let step = 10f64.powf(size.log10().floor() - 2.0);
            format!("{:.0}", (value / step).round() * step)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_shows_medians_spreads_and_a_missed_target() {
        let mut table = Table::new("Calls");
        let row = table.row("Latency").target(Target::TimesLessAboveFloor(2.0, "peer"));
        for (column, sample) in
            [(FLOOR, 20.0), (MCPYARD, 12345.0), (MCPYARD, 40.0), (MCPYARD, 50.0), ("peer", 65.0)]
        {
            row.add(column, sample);
        }
        let expected = "| Latency | 20.0 | 50.0 (40.0–12300) | 65.0 | 1.50× less above the floor than peer; target 2×: **missed** |";
        assert_eq!(table.to_string().lines().last(), Some(expected));
    }
}
