//! 1Password's secret references, `op://VAULT/ITEM/FIELD`, and the `op run` that resolves them.

use std::collections::BTreeMap;

use yard_config::edit::Draft;
use yard_config::{Entry, ServerFile, Source, Template};

use crate::Error;

pub fn is_reference(value: &str) -> bool {
    value.starts_with("op://")
}

/// The command within `op run -- COMMAND`, where the hub can resolve all that `op run` would: references that
/// stand in the entry's own `env`, for the default account.
pub(crate) fn unwrap_run(entry: &Entry) -> Option<Entry> {
    let Source::Command(command) = &entry.source else { return None };
    let words: Vec<_> = entry.args.iter().map(Template::as_written).collect();
    let at = match (command.as_written().rsplit('/').next()?, &words[..]) {
        ("op", ["run", "--", _, ..]) => 2,
        ("op", ["run", "--no-masking", "--", _, ..]) => 3,
        _ => return None,
    };
    let has_references = entry.env.values().any(|value| is_reference(value.as_written()));
    // A variable may hold a reference, or be part of one.
    let is_plain =
        |(name, value): (&String, &Template)| !name.starts_with("OP_") && value.variables().next().is_none();
    (has_references && entry.env.iter().all(is_plain)).then(|| Entry {
        source: Source::Command(entry.args[at].clone()),
        args: entry.args[at + 1..].to_vec(),
        ..entry.clone()
    })
}

/// The variables that the file reads with `op read`, each with its reference.
pub(crate) fn references(file: &ServerFile) -> impl Iterator<Item = (String, String)> {
    file.secrets.iter().filter_map(|(name, secret)| match &secret.command[..] {
        [program, verb, reference] if program == "op" && verb == "read" => {
            Some((name.clone(), reference.clone()))
        }
        _ => None,
    })
}

/// Puts the references among `values` under the draft's `secrets`, and returns the rest, which are for `.env`.
pub(crate) fn add_references(
    draft: &mut Draft,
    values: BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, Error> {
    let (references, rest): (BTreeMap<_, _>, _) =
        values.into_iter().partition(|(_, value)| is_reference(value));
    for (name, reference) in references {
        draft.set_secret(&name, Some(vec!["op".into(), "read".into(), reference]))?;
    }
    Ok(rest)
}
