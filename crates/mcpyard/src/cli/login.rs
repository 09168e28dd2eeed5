//! `login` and `logout`.

use std::io::Write;
use std::os::unix::net::UnixStream;

use anyhow::Result;
use yard_api::words::Quantity;
use yard_api::{Command, ServerView};
use yard_daemon::client::{HubClient, ask};
use yard_daemon::locations::Locations;
use yard_daemon::protocol::Purpose;

use super::terminal::{print_line, print_stderr};

#[derive(clap::Args)]
pub struct Flags {
    /// The server
    name: String,
    /// Print the address, and open no browser
    #[arg(long)]
    no_browser: bool,
}

pub fn run(locations: &Locations, Flags { name, no_browser }: Flags) -> Result<()> {
    let mut client = HubClient::open(locations)?;
    client.greet(Purpose::Command(Command::Login { name: name.clone() }))?;
    let mut hub = Some(client.reader.get_ref().try_clone()?);
    let mut show = |page: &str| {
        print_stderr(format!("To sign in to {name}, open {page}"));
        print_stderr(
            "If that browser is on another machine, it ends on a page that cannot load. Paste its address here.",
        );
        if !no_browser {
            let page = page.to_owned();
            // A text-mode browser blocks until it is closed.
            std::thread::spawn(move || webbrowser::open(&page));
        }
        if let Some(hub) = hub.take() {
            std::thread::spawn(move || forward_pasted_url(hub));
        }
    };
    let server: ServerView = client.answer(&mut show)?;
    print_line(format!("{name}: signed in, with {}", server.tools.counted("tool")));
    Ok(())
}

/// Sends a pasted redirect URL to the hub. Without one, the browser can still finish the sign-in.
fn forward_pasted_url(mut hub: UnixStream) {
    if let Some(address) = std::io::stdin().lines().map_while(Result::ok).find(|line| !line.trim().is_empty())
    {
        _ = hub.write_all(format!("{address}\n").as_bytes());
    }
}

pub fn logout(locations: &Locations, name: String) -> Result<()> {
    let was_signed_in = ask(locations, Command::Logout { name: name.clone() })?;
    print_line(format!("{name}: {}", if was_signed_in { "signed out" } else { "was not signed in" }));
    Ok(())
}
