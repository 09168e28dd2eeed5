//! The findings of `doctor`.

use serde::Serialize;

use crate::cli::terminal::print_line;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    level: Level,
    subject: String,
    found: String,
    fix: Option<String>,
}

/// Prints each finding at once, since installs and registries can take a while.
pub struct Report {
    pub findings: Vec<Finding>,
    pub is_quiet: bool,
}

impl Report {
    pub fn ok(&mut self, subject: &str, found: impl ToString) {
        self.add(Level::Ok, subject, found.to_string(), None);
    }

    pub fn warning(&mut self, subject: &str, found: impl ToString, fix: impl ToString) {
        self.add(Level::Warning, subject, found.to_string(), Some(fix.to_string()));
    }

    pub fn problem(&mut self, subject: &str, found: impl ToString, fix: impl ToString) {
        self.add(Level::Problem, subject, found.to_string(), Some(fix.to_string()));
    }

    fn add(&mut self, level: Level, subject: &str, found: String, fix: Option<String>) {
        if !self.is_quiet {
            let label = ["ok", "warning", "problem"][level as usize];
            let advice = fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
            print_line(
                format!("{label:9}{subject}: {}{advice}", found.trim_end()).replace('\n', "\n         "),
            );
        }
        self.findings.push(Finding { level, subject: subject.into(), found, fix });
    }

    pub fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}
