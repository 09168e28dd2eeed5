//! The `secrets` section.

use indexmap::IndexMap;

use super::field::Field;
use super::values::nonzero_duration;
use crate::{Error, SecretCommand, is_variable_name, keys};

const EXAMPLE: &str = "{ command: [pass, show, github/token] }";

pub fn read(field: &Field) -> Result<IndexMap<String, SecretCommand>, Error> {
    field.pairs()?.into_iter().map(|(name, field)| Ok((name.into(), secret(name, &field)?))).collect()
}

fn secret(name: &str, field: &Field) -> Result<SecretCommand, Error> {
    if !is_variable_name(name) || name == "workspace" {
        return Err(field.error("is no name for a variable. Use letters, digits and `_`, as in GITHUB_TOKEN"));
    }
    if field.node.text().is_some() {
        return Err(field.error(format!("expected a command, as in {EXAMPLE}. A value itself goes in .env")));
    }
    let secret = field.section(keys::secret::ALL)?;
    let word = |word: &Field| match word.text()? {
        text if text.contains("${") => {
            Err(word.error("variables do not expand in a secret's command. Use [sh, -c, '… $NAME'] for that"))
        }
        text => Ok(text.to_owned()),
    };
    let command = secret.read(keys::secret::COMMAND, |it| it.list(word))?;
    let command = command.filter(|words| words.first().is_some_and(|program| !program.is_empty()));
    Ok(SecretCommand {
        command: command.ok_or_else(|| field.error(format!("needs a command, as in {EXAMPLE}")))?,
        ttl: secret.read(keys::secret::TTL, |it| it.parse(nonzero_duration))?,
    })
}
