//! `ui`: a one-time link into the web UI.

use anyhow::Result;
use yard_api::words::Quantity;
use yard_api::{Command, Invitation};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{print_line, print_stderr};

pub fn run(locations: &Locations, no_browser: bool) -> Result<()> {
    let Invitation { local, public } = ask(locations, Command::Ui)?;
    print_line(&local);
    if let Some(public) = &public {
        print_stderr(format!("From another machine, open {public}"));
    }
    print_stderr(format!(
        "This link works once, within {}.",
        (yard_ui::LINK_LIFETIME.as_secs() / 60).counted("minute")
    ));
    if !no_browser && public.is_none() && webbrowser::open(&local).is_err() {
        print_stderr("No browser could be started here, so open it yourself.");
    }
    Ok(())
}
