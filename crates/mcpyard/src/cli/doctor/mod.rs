//! `doctor`: looks at everything that the hub depends on, and gives the fix for each problem.

mod clients;
mod files;
mod hub;
mod report;
mod runtimes;

use anyhow::{Result, ensure};
use yard_api::words::Quantity;
use yard_daemon::locations::Locations;

use super::machine::this_machine;
use super::terminal::{print_json, print_line};
use report::{Level, Report};

pub fn run(locations: &Locations, json: bool) -> Result<()> {
    let (mut report, machine) = (Report { findings: Vec::new(), is_quiet: json }, this_machine()?);
    let file = files::check_server_file(&mut report, locations);
    files::check_permissions(&mut report, locations);
    runtimes::check(&mut report, locations, file.as_ref().unwrap_or(&Default::default()));
    if let Some(file) = &file {
        hub::check(&mut report, locations, file);
    }
    if !yard_os::fs::shares_documents() {
        clients::check(&mut report, locations, &machine);
    }
    let (problems, warnings) = (report.count(Level::Problem), report.count(Level::Warning));
    if json {
        print_json(&report.findings);
    } else if problems == 0 {
        print_line(format!("\nNo problems, {}.", warnings.counted("warning")));
    }
    ensure!(problems == 0, "found {} and {}", problems.counted("problem"), warnings.counted("warning"));
    Ok(())
}
