//! `ui`: a one-time link into the web UI.

use anyhow::Result;
use yard_api::{Command, Invitation};
use yard_daemon::client::ask;
use yard_daemon::locations::Locations;

use super::terminal::{remark, say};

pub fn run(locations: &Locations, no_browser: bool) -> Result<()> {
    let Invitation { local, public } = ask(locations, Command::Ui)?;
    say(&local);
    if let Some(public) = &public {
        remark(format!("From another machine, open {public}"));
    }
    remark(format!("This link works once, within {} minutes.", yard_ui::LINK_LIFE.as_secs() / 60));
    if !no_browser && public.is_none() && webbrowser::open(&local).is_err() {
        remark("No browser could be started here, so open it yourself.");
    }
    Ok(())
}
