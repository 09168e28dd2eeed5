//! `find`: searches the profiles and an MCP registry. It needs no hub.

use anyhow::Result;
use serde_json::json;
use yard_config::{dotenv_path, load_dotenv_with_timeout};
use yard_daemon::locations::Locations;
use yard_finder::{Found, Listing, Registry};

use super::terminal::{first_line, print_json, print_line, print_stderr};

#[derive(clap::Args)]
pub struct Flags {
    /// What the server is called or does. With none, every profile is listed
    words: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(locations: &Locations, Flags { words, json }: Flags) -> Result<()> {
    let registry = if words.is_empty() { Ok(None) } else { registry(locations) };
    let Found { listings, warning } = block_on(yard_finder::find(&words.join(" "), registry))?;
    if json {
        print_json(&Vec::from_iter(listings.iter().map(as_json)));
    } else if listings.is_empty() {
        print_line("No server was found. Try the name of a product, or fewer words.");
    } else {
        for listing in &listings {
            let deprecated = if listing.is_deprecated { ", deprecated" } else { "" };
            let source = first_line(&listing.source(), 80);
            print_line(format!("{}  ({source}, by {}{deprecated})", listing.id, listing.publisher));
            print_line(format!("    {}", first_line(&listing.description, 116)));
        }
        print_line("\nAdd one with `mcpyard add NAME`.");
    }
    warning.iter().for_each(|cause| print_stderr(format!("warning: {cause}")));
    Ok(())
}

fn as_json(listing: &Listing) -> serde_json::Value {
    let Listing { id, origin, description, publisher, repository, is_deprecated, recipe, .. } = listing;
    json!({
        "name": id, "origin": origin, "description": description, "publisher": publisher, "repository": repository,
        "source": recipe.is_ok().then(|| listing.source()), "isDeprecated": is_deprecated,
    })
}

/// Its settings come from the environment, or else from `.env`.
pub fn registry(locations: &Locations) -> Result<Option<Registry>, String> {
    let dotenv =
        load_dotenv_with_timeout(&dotenv_path(&locations.config)).map_err(|error| error.to_string())?;
    Registry::from_variables(|name| std::env::var(name).ok().or_else(|| dotenv.get(name).cloned()))
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let output = runtime.block_on(work);
    // A name lookup that has timed out may still hold a thread.
    runtime.shutdown_background();
    Ok(output)
}
