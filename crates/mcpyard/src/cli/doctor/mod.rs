//! `doctor`: looks at everything that the hub depends on, and gives the fix for each problem.

mod clients;
mod files;
mod hub;
mod runtimes;

use anyhow::{Result, ensure};
use serde::Serialize;
use yard_daemon::locations::Locations;

use super::machine::this_machine;
use super::terminal::{counted, say, say_json};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    subject: String,
    found: String,
    fix: Option<String>,
}

/// It prints as it goes, since installs and registries can take a while.
struct Report {
    findings: Vec<Finding>,
    is_quiet: bool,
}

impl Report {
    fn ok(&mut self, subject: &str, found: impl ToString) {
        self.add(Level::Ok, subject, found.to_string(), None);
    }

    fn warning(&mut self, subject: &str, found: impl ToString, fix: impl ToString) {
        self.add(Level::Warning, subject, found.to_string(), Some(fix.to_string()));
    }

    fn problem(&mut self, subject: &str, found: impl ToString, fix: impl ToString) {
        self.add(Level::Problem, subject, found.to_string(), Some(fix.to_string()));
    }

    fn add(&mut self, level: Level, subject: &str, found: String, fix: Option<String>) {
        if !self.is_quiet {
            let label = ["ok", "warning", "problem"][level as usize];
            let advice = fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
            say(format!("{label:9}{subject}: {}{advice}", found.trim_end()).replace('\n', "\n         "));
        }
        self.findings.push(Finding { level, subject: subject.into(), found, fix });
    }

    fn count(&self, level: Level) -> usize {
        self.findings.iter().filter(|finding| finding.level == level).count()
    }
}

pub fn run(locations: &Locations, json: bool) -> Result<()> {
    let (mut report, machine) = (Report { findings: Vec::new(), is_quiet: json }, this_machine()?);
    let file = files::check_server_file(&mut report, locations);
    files::check_permissions(&mut report, locations);
    runtimes::check(&mut report, locations, file.as_ref().unwrap_or(&Default::default()));
    if let Some(file) = &file {
        hub::check(&mut report, locations, file);
    }
    clients::check(&mut report, locations, &machine);
    let (problems, warnings) = (report.count(Level::Problem), report.count(Level::Warning));
    if json {
        say_json(&report.findings);
    } else if problems == 0 {
        say(format!("\nNo problems, {}.", counted(warnings, "warning")));
    }
    ensure!(problems == 0, "found {} and {}", counted(problems, "problem"), counted(warnings, "warning"));
    Ok(())
}
