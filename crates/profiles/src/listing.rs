//! How a profiled server is offered by `find` and `add NAME`.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// What `add` takes, and the name of the new entry.
    pub name: String,
    pub publisher: String,
    /// The arguments without which the server does not work.
    #[serde(default)]
    pub args: Vec<Argument>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Argument {
    Fixed(String),
    /// A value that the user gives.
    Asked {
        ask: String,
        description: String,
        #[serde(default)]
        secret: bool,
    },
}
