//! The servers that have a profile. They need no network to be found.

use yard_config::Package;
use yard_profiles::{Argument, Profile, all_profiles};

use crate::listing::{Listing, Origin};
use crate::recipe::{Input, Part, Recipe, Target, literal};

/// In the order of their names.
pub fn profiled() -> Vec<Listing> {
    all_profiles().into_iter().map(|(package, profile)| listing(package, profile)).collect()
}

/// By its profile's name, or its package's.
pub fn profiled_server(name: &str) -> Option<Listing> {
    let is_named =
        |(package, profile): &(Package, &Profile)| profile.listing.name == name || package.name == name;
    all_profiles().into_iter().find(is_named).map(|(package, profile)| listing(package, profile))
}

fn listing(package: Package, profile: &Profile) -> Listing {
    let mut recipe = Recipe::new(Target::Package(package));
    let mut ask = |name: &String, description: &String, is_required, is_secret| {
        let (name, description) = (name.clone(), description.clone());
        recipe.inputs.push(Input {
            name: name.clone(),
            description,
            is_required,
            is_secret,
            ..Input::default()
        });
        vec![Part::Input(name)]
    };
    let word = |argument: &Argument| match argument {
        Argument::Fixed(text) => literal(text),
        Argument::Asked { ask: name, description, secret } => ask(name, description, true, *secret),
    };
    recipe.args = vec![profile.listing.args.iter().map(word).collect()];
    for (name, variable) in &profile.variables {
        recipe
            .pairs
            .push((name.clone(), ask(name, &variable.description, variable.required, variable.secret)));
    }
    Listing {
        id: profile.listing.name.clone(),
        name: profile.listing.name.clone(),
        origin: Origin::Profile,
        description: profile.description.clone(),
        publisher: profile.listing.publisher.clone(),
        repository: None,
        is_deprecated: false,
        recipe: Ok(recipe),
    }
}

#[test]
fn every_profile_makes_an_entry_that_has_that_profile() {
    for Listing { id, recipe, .. } in profiled() {
        let recipe = recipe.unwrap();
        let answers = recipe.inputs.iter().map(|input| (input.name.clone(), "value".into())).collect();
        let (entry, _) = recipe.entry(&answers).unwrap();
        assert_eq!(yard_profiles::profile_of(&entry).unwrap().listing.name, id);
    }
}
