//! A server that can be added.

use serde::Serialize;

use crate::recipe::Recipe;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Profile,
    Registry,
}

/// Each text is one line of bounded length.
pub struct Listing {
    /// What `add` takes: a profile's name, or a registry's full name.
    pub id: String,
    /// A valid name for its entry.
    pub name: String,
    pub origin: Origin,
    pub description: String,
    /// In a registry, the namespace of its name, which the registry has verified.
    pub publisher: String,
    /// Where the publisher says that its source is.
    pub repository: Option<String>,
    pub is_deprecated: bool,
    /// The error says why mcpyard cannot run it.
    pub recipe: Result<Recipe, String>,
}

impl Listing {
    /// Its package, image or address, such as `npm left-pad 1.3.0`.
    pub fn source(&self) -> String {
        self.recipe.as_ref().map_or_else(|_| "not supported".into(), Recipe::source)
    }

    /// What to show before it is added, as labels and lines.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let known_as = match self.origin {
            Origin::Profile => "mcpyard has a profile of it",
            Origin::Registry => "its namespace in the registry",
        };
        let mut facts = vec![("Publisher", format!("{} ({known_as})", self.publisher))];
        facts.extend(self.repository.clone().map(|url| ("Repository", url)));
        facts.extend(self.recipe.iter().flat_map(Recipe::preview));
        facts.extend(self.is_deprecated.then(|| ("Warning", "Its publisher has deprecated it.".into())));
        facts
    }
}
