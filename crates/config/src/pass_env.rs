//! `passEnv`: the variables that a server gets where they are set.

use crate::filter::Globs;
use crate::{Invalid, is_variable_name};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PassEnv(Globs);

impl PassEnv {
    pub fn new(written: &[String]) -> Result<Self, Invalid> {
        match written.iter().all(|item| is_variable_name(&item.replace(['*', '?'], "_"))) {
            true => Globs::new(written).map(Self),
            false => {
                Err("expected names or globs alone, as in [SSH_AUTH_SOCK, \"AWS_*\"]. A value goes in `env`"
                    .into())
            }
        }
    }

    pub fn as_written(&self) -> &[String] {
        self.0.as_written()
    }

    /// The items that are plain names rather than globs.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.as_written().iter().map(String::as_str).filter(|item| is_variable_name(item))
    }

    /// Returns true if `variable` is passed. No glob matches `MCPYARD_*`, which holds other servers' secrets.
    pub fn covers(&self, variable: &str) -> bool {
        self.names().any(|name| name == variable)
            || (!variable.starts_with("MCPYARD_") && self.0.matches(variable))
    }

    pub fn add(&mut self, item: &str) {
        if !self.covers(item)
            && let Ok(wider) = Self::new(&[self.as_written(), &[item.into()]].concat())
        {
            *self = wider;
        }
    }
}
