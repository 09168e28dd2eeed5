//! `add NAME` with nothing else: a server from the profiles or the registry.

use std::collections::BTreeMap;
use std::io::{self, BufRead, IsTerminal, Write};

use anyhow::{Context, Result, anyhow, bail, ensure};
use yard_config::{Entry, check_server_name};
use yard_daemon::locations::Locations;
use yard_finder::{Input, Listing, Origin, Registry, profiled_server};

use crate::cli::find::{block_on, registry};
use crate::cli::terminal::{confirm, escape_controls, print_stderr};
use crate::cli::verify;

#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// For a server from `find`: the name of its entry
    #[arg(long = "as", value_name = "NAME", conflicts_with_all = ["package", "url", "command"])]
    own_name: Option<String>,
    /// For a server from `find`: ask nothing, and take its values from --env
    #[arg(long, short)]
    yes: bool,
}

pub struct Chosen {
    pub name: String,
    pub entry: Entry,
    /// The user's values that are secrets.
    pub secrets: Vec<String>,
}

impl Flags {
    /// `None` if `wanted` is to name a snippet instead. The `pairs` of `--env` that answer an input are removed.
    pub fn choose(
        &self,
        locations: &Locations,
        wanted: &str,
        pairs: &mut Vec<String>,
        is_for_project: bool,
    ) -> Result<Option<Chosen>> {
        let Some(listing) = self.look_up(locations, wanted)? else { return Ok(None) };
        let Listing { id, description, recipe, .. } = &listing;
        let recipe = recipe
            .as_ref()
            .map_err(|cause| anyhow!("{id} cannot be added by name: {cause}. See its README"))?;
        let name = self.own_name.clone().unwrap_or(listing.name.clone());
        check_server_name(&name).context("--as")?;
        let is_taken = !is_for_project && verify::editor(locations).file()?.servers.contains_key(&name);
        ensure!(!is_taken, "there is a server named {name} already. Give the new one a name with --as");

        print_stderr(format!("{id}: {description}"));
        listing.facts().iter().for_each(|(label, line)| print_stderr(format!("  {label:<11} {line}")));
        let may_ask = !self.yes && io::stdin().is_terminal();
        if may_ask {
            ensure!(confirm(&format!("Add it as {name}?")), "{name} was not added");
        } else {
            let is_agreed = self.yes || listing.origin == Origin::Profile;
            ensure!(is_agreed, "{name} was not added. If the above is what you want to run, add --yes");
        }

        let mut answers = take_answers(pairs, &recipe.inputs);
        if may_ask {
            ask_for_rest(&recipe.inputs, &mut answers)?;
        }
        let is_missing =
            |it: &&Input| it.is_required && it.default.is_none() && !answers.contains_key(&it.name);
        let missing: Vec<_> =
            recipe.inputs.iter().filter(is_missing).map(|it| format!("\n  {}", label(it))).collect();
        ensure!(
            missing.is_empty(),
            "{name} was not added. Type these at a terminal, or give each as --env NAME=VALUE or --env NAME='${{VARIABLE}}':{}",
            missing.concat()
        );
        let (entry, secrets) =
            recipe.entry(&answers).map_err(|cause| anyhow!("{name} was not added: {cause}"))?;
        Ok(Some(Chosen { name, entry, secrets }))
    }

    fn look_up(&self, locations: &Locations, wanted: &str) -> Result<Option<Listing>> {
        if Registry::is_full_name(wanted) {
            let registry = registry(locations).map_err(anyhow::Error::msg)?;
            let registry =
                registry.context("MCP_REGISTRY_URL is `off`, so only a profile can be added by name")?;
            return block_on(registry.server(wanted))?.map(Some).map_err(anyhow::Error::msg);
        }
        let may_name_snippet = self.own_name.is_none() && check_server_name(wanted).is_ok();
        // This reads ahead without consuming, so the snippet is still there to be read.
        if may_name_snippet && !io::stdin().is_terminal() && !io::stdin().lock().fill_buf()?.is_empty() {
            return Ok(None);
        }
        match profiled_server(wanted) {
            None if self.own_name.is_some() => {
                bail!("no profile is named {wanted}. `mcpyard find` gives the names")
            }
            None if may_name_snippet => {
                print_stderr(format!(
                    "No profile is named {wanted}. `mcpyard find {wanted}` searches for a server."
                ));
                Ok(None)
            }
            listing => Ok(listing),
        }
    }
}

fn take_answers(pairs: &mut Vec<String>, inputs: &[Input]) -> BTreeMap<String, String> {
    let mut answers = BTreeMap::new();
    pairs.retain(|pair| {
        let answer = pair.split_once('=').filter(|(name, _)| inputs.iter().any(|input| input.name == *name));
        answers.extend(answer.map(|(name, value)| (name.into(), value.into())));
        answer.is_none()
    });
    answers
}

/// Asks for what is required or secret, and offers the other settings together.
fn ask_for_rest(inputs: &[Input], answers: &mut BTreeMap<String, String>) -> Result<()> {
    let open = inputs.iter().filter(|input| !answers.contains_key(&input.name));
    let (needed, others): (Vec<_>, Vec<_>) = open.partition(|input| input.is_required || input.is_secret);
    let mut ask_each = |inputs: &[&Input]| {
        for input in inputs {
            answers.extend(ask(input)?.map(|answer| (input.name.clone(), answer)));
        }
        Ok(())
    };
    ask_each(&needed)?;
    let names = Vec::from_iter(others.iter().map(|input| input.name.as_str())).join(", ");
    match !others.is_empty() && confirm(&format!("Set any of its options ({names})?")) {
        true => ask_each(&others),
        false => Ok(()),
    }
}

fn ask(input: &Input) -> Result<Option<String>> {
    let notes = [
        (!input.choices.is_empty()).then(|| input.choices.join(" or ")),
        input.default.as_ref().map(|default| format!("Enter for {default:?}")),
        (!input.is_required && input.default.is_none()).then(|| "optional".into()),
        input.is_secret.then(|| "typing is hidden".into()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!(" [{note}]")).collect();
    let question = escape_controls(&format!("{}{notes}: ", label(input)));
    let mut answer = String::new();
    if input.is_secret {
        answer = rpassword::prompt_password(question).context("cannot read from the terminal")?;
    } else {
        write!(io::stderr(), "{question}")?;
        io::stdin().read_line(&mut answer)?;
    }
    Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
}

fn label(Input { name, description, .. }: &Input) -> String {
    if description.is_empty() { name.clone() } else { format!("{name} ({description})") }
}
