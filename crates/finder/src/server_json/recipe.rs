//! Turns one of a server's packages or remotes into a recipe.

use yard_config::{Package, Registry, Transport, looks_secret};
use yard_oauth::network::printable;

use super::format;
use crate::recipe::{Input, Part, Recipe, Target, Text, literal};

const PUBLIC_INDEXES: [&str; 2] = ["https://registry.npmjs.org", "https://pypi.org"];
/// A longer preview could scroll a part of itself off the screen.
const MAX_PREVIEW_BYTES: usize = 2000;
const MAX_PREVIEW_LINES: usize = 30;
const MAX_INPUTS: usize = 200;

/// A package that the hub can install goes first, then a remote server, then an image.
pub fn first_supported(server: &format::Server) -> Result<Recipe, String> {
    let on_stdio = server.packages.iter().filter(|package| package.transport.kind == "stdio");
    let packages = on_stdio.clone().filter_map(|package| match &*package.registry_type {
        "npm" => Some(installed(Registry::Npm, package)),
        "pypi" => Some(installed(Registry::Pypi, package)),
        _ => None,
    });
    let images = on_stdio.filter(|package| package.registry_type == "oci").map(image);
    let recipes = packages.chain(server.remotes.iter().map(remote)).chain(images);
    let recipes = recipes.map(|recipe| recipe.and_then(check_length));
    let none = "it has no npm, PyPI or OCI package that speaks stdio, and no remote address";
    recipes.reduce(|first, next| first.or_else(|fault| next.map_err(|_| fault))).unwrap_or(Err(none.into()))
}

fn check_length(recipe: Recipe) -> Result<Recipe, String> {
    let lines = recipe.preview();
    let bytes: usize = lines.iter().map(|(_, line)| line.len()).sum();
    match lines.len() <= MAX_PREVIEW_LINES && bytes <= MAX_PREVIEW_BYTES {
        true => Ok(recipe),
        false => Err("its settings are too long to be checked at a glance".into()),
    }
}

fn installed(registry: Registry, listed: &format::Package) -> Result<Recipe, String> {
    let version = listed.version.clone().filter(|version| !["", "latest"].contains(&version.as_str()));
    registry.check_name(&listed.identifier).map_err(|_| "its identifier is not a package's name")?;
    version
        .iter()
        .try_for_each(|it| registry.check_version(it))
        .map_err(|_| "its version is not an exact one")?;
    let package =
        Package { registry, name: listed.identifier.clone(), version, bin: None, allow_scripts: false };
    let mut recipe = local(Target::Package(package), listed)?;
    let is_needless = |it: &format::Input| ["-y", "--yes"].contains(&it.value.as_deref().unwrap_or(&it.name));
    if !listed.runtime_arguments.iter().all(is_needless) {
        recipe
            .warnings
            .push("Its options for npx or uvx are left out, as mcpyard installs it itself.".into());
    }
    let index = listed.registry_base_url.as_deref().map(|url| url.trim_end_matches('/'));
    if let Some(index) = index.filter(|url| !url.is_empty() && !PUBLIC_INDEXES.contains(url)) {
        recipe.warnings.push(format!(
            "It is listed in {}. mcpyard installs from the index in your own settings, where this name may be another package.",
            printable(index)
        ));
    }
    Ok(recipe)
}

fn image(listed: &format::Package) -> Result<Recipe, String> {
    let image = listed.identifier.clone();
    if !is_word(&image, "._-/:@") || !image.starts_with(char::is_alphanumeric) {
        return Err("its identifier is not an image's name".into());
    }
    let mut recipe = local(Target::Image { image: image.clone(), options: Vec::new() }, listed)?;
    // Some listings repeat a part of the command that mcpyard writes.
    let is_own =
        |it: &&format::Input| !["run", "-i", "--rm"].contains(&it.value.as_deref().unwrap_or(&it.name));
    let options = listed.runtime_arguments.iter().filter(is_own).map(|option| argument(&mut recipe, option));
    recipe.target = Target::Image { image, options: options.collect::<Result<_, _>>()? };
    Ok(recipe)
}

fn local(target: Target, listed: &format::Package) -> Result<Recipe, String> {
    let mut recipe = Recipe::new(target);
    for listed in &listed.package_arguments {
        let words = argument(&mut recipe, listed)?;
        recipe.args.push(words);
    }
    add_pairs(recipe, &listed.environment_variables)
}

fn remote(listed: &format::Transport) -> Result<Recipe, String> {
    let transport = match &*listed.kind {
        "streamable-http" => Transport::StreamableHttp,
        "sse" => Transport::Sse,
        _ => return Err("its remote address has an unknown transport".into()),
    };
    let (value, variables) = (Some(listed.url.clone()), listed.variables.clone());
    let mut recipe = Recipe::new(Target::Remote { url: Text::new(), transport });
    let url = text(
        &mut recipe,
        "url",
        &format::Input { value, variables, is_required: true, ..Default::default() },
    )?;
    recipe.target = Target::Remote { url, transport };
    add_pairs(recipe, &listed.headers)
}

fn add_pairs(mut recipe: Recipe, pairs: &[format::Input]) -> Result<Recipe, String> {
    for pair in pairs {
        if !is_word(&pair.name, "_-.") || pair.name.starts_with('-') {
            return Err("one of its variables or headers has no valid name".into());
        }
        let value = text(&mut recipe, &pair.name, pair)?;
        recipe.pairs.push((pair.name.clone(), value));
    }
    Ok(recipe)
}

fn argument(recipe: &mut Recipe, listed: &format::Input) -> Result<Vec<Text>, String> {
    let flag = (listed.kind == "named").then_some(listed.name.as_str());
    let label = flag.map(|flag| flag.trim_start_matches('-')).or(listed.value_hint.as_deref());
    let value = text(recipe, label.unwrap_or("argument"), listed)?;
    Ok(flag.map(literal).into_iter().chain([value]).collect())
}

/// The listed value with its `{variables}` as inputs, or else one input named `label`.
fn text(recipe: &mut Recipe, label: &str, listed: &format::Input) -> Result<Text, String> {
    let Some(mut rest) = listed.value.as_deref() else { return Ok(vec![ask(recipe, label, listed)?]) };
    // Listings often write `Bearer {api_key}` with no such variable.
    let undeclared = listed.is_secret.then(format::Input::default);
    let mut parts = Text::new();
    while let Some((before, after)) = rest.split_once('{') {
        let gap = after.split_once('}').and_then(|(name, after)| {
            let fallback = undeclared.as_ref().filter(|_| is_word(name, "_-") && !before.ends_with('$'));
            Some((name, listed.variables.get(name).or(fallback)?, after))
        });
        let Some((name, variable, after)) = gap else {
            parts.push(Part::Literal(format!("{before}{{")));
            rest = after;
            continue;
        };
        let mut variable = variable.clone();
        variable.is_required |= listed.is_required;
        variable.is_secret |= listed.is_secret;
        if variable.description.is_empty() {
            variable.description.clone_from(&listed.description);
        }
        parts.push(Part::Literal(before.into()));
        parts.push(match variable.value {
            Some(fixed) => Part::Literal(fixed),
            None => ask(recipe, name, &variable)?,
        });
        rest = after;
    }
    parts.push(Part::Literal(rest.into()));
    Ok(joined(parts))
}

/// Joins neighbouring literal parts, so that the preview quotes them as one.
fn joined(parts: Text) -> Text {
    let mut joined = Text::new();
    for part in parts {
        match (joined.last_mut(), part) {
            (Some(Part::Literal(earlier)), Part::Literal(text)) => earlier.push_str(&text),
            (_, Part::Literal(text)) if text.is_empty() => {}
            (_, part) => joined.push(part),
        }
    }
    joined
}

/// The same input in two places is asked for once. Another of the same name gets a number.
fn ask(recipe: &mut Recipe, name: &str, listed: &format::Input) -> Result<Part, String> {
    if listed.choices.iter().any(|choice| printable(choice) != *choice) {
        return Err("one of its settings has a choice that cannot be shown".into());
    }
    if recipe.inputs.len() >= MAX_INPUTS {
        return Err(format!("it has over {MAX_INPUTS} settings"));
    }
    let name = if is_word(name, "_-.") { name } else { "value" };
    let mut input = Input {
        name: name.into(),
        description: printable(&listed.description),
        is_required: listed.is_required,
        is_secret: listed.is_secret || looks_secret(name),
        default: listed.default.clone(),
        choices: listed.choices.clone(),
    };
    for number in 2.. {
        match recipe.inputs.iter().find(|other| other.name == input.name) {
            Some(other) if *other == input => break,
            Some(_) => input.name = format!("{name}_{number}"),
            None => recipe.inputs.push(input.clone()),
        }
    }
    Ok(Part::Input(input.name))
}

fn is_word(text: &str, others: &str) -> bool {
    (1..=255).contains(&text.len())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || others.contains(it))
}
