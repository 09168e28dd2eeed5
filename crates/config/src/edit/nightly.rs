//! Turns nightly updates on in the server file.

use jiff::civil::Time;

use super::Draft;
use super::splice::{self, Content};
use crate::{Error, ServerFile, keys};

impl Draft {
    pub fn set_nightly(&mut self, at: Time) -> Result<(), Error> {
        let json = at.strftime("%H:%M").to_string().into();
        let path = [keys::file::UPDATES.name, keys::updates::NIGHTLY.name];
        let text = splice::set(&self.text, &path, Some(&Content { json: &json, lines: None }))?;
        let mut intended = self.parsed.clone();
        intended.updates.nightly = Some(at);
        if !ServerFile::parse(&text).is_ok_and(|parsed| parsed == intended) {
            let message = "setting `updates.nightly` would affect other settings. Edit the file by hand";
            return Err(Error::new(message).in_file(self.file.path()));
        }
        (self.text, self.parsed) = (text, intended);
        Ok(())
    }
}
