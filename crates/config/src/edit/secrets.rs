//! Adds and removes commands under `secrets`.

use serde_json::json;

use super::Draft;
use super::splice::{self, Content};
use crate::{Error, SecretCommand, ServerFile, keys};

impl Draft {
    /// `None` removes the secret.
    pub fn set_secret(&mut self, name: &str, command: Option<Vec<String>>) -> Result<(), Error> {
        let json = command.as_ref().map(|command| json!({keys::secret::COMMAND.name: command}));
        let mut intended = self.parsed.clone();
        match command {
            Some(command) => intended.secrets.insert(name.into(), SecretCommand { command, ttl: None }),
            None => intended.secrets.shift_remove(name),
        };
        let path = [keys::file::SECRETS.name, name];
        let path = if intended.secrets.is_empty() { &path[..1] } else { &path };
        let text =
            splice::set(&self.text, path, json.as_ref().map(|json| Content { json, lines: None }).as_ref())?;
        if !ServerFile::parse(&text).is_ok_and(|parsed| parsed == intended) {
            let message =
                format!("changing the secret {name} would affect other settings. Edit the file by hand");
            return Err(Error::new(message).in_file(self.file.path()));
        }
        (self.text, self.parsed) = (text, intended);
        Ok(())
    }
}
