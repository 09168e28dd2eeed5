//! An entry with gaps for the user's values.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};
use yard_config::{Entry, Package, Registry, Template, Transport, is_variable_name};

/// It is serialized only to tell whether it has changed since it was shown.
#[derive(Serialize)]
pub struct Recipe {
    pub(crate) target: Target,
    /// Each group of words is left out as a whole if an input in it has no value.
    pub(crate) args: Vec<Vec<Text>>,
    /// Variables, or a remote server's headers.
    pub(crate) pairs: Vec<(String, Text)>,
    pub inputs: Vec<Input>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize)]
pub(crate) enum Target {
    Package(Package),
    /// `options` go between `docker run` and the image.
    Image {
        image: String,
        options: Vec<Vec<Text>>,
    },
    Remote {
        url: Text,
        transport: Transport,
    },
}

/// A value that the user is asked for.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Input {
    pub name: String,
    pub description: String,
    pub is_required: bool,
    pub is_secret: bool,
    pub default: Option<String>,
    pub choices: Vec<String>,
}

pub(crate) type Text = Vec<Part>;

#[derive(Clone, Serialize)]
pub(crate) enum Part {
    Literal(String),
    /// By its name.
    Input(String),
}

pub(crate) fn literal(text: &str) -> Text {
    vec![Part::Literal(text.into())]
}

const DOCKER_RUN: [&str; 3] = ["run", "-i", "--rm"];

impl Recipe {
    pub(crate) fn new(target: Target) -> Recipe {
        Recipe { target, args: Vec::new(), pairs: Vec::new(), inputs: Vec::new(), warnings: Vec::new() }
    }

    pub(crate) fn source(&self) -> String {
        match &self.target {
            Target::Package(Package { registry, name, version, .. }) => {
                let registry = if *registry == Registry::Npm { "npm" } else { "PyPI" };
                format!("{registry} {name} {}", version.as_deref().unwrap_or_default()).trim_end().into()
            }
            Target::Image { image, .. } => format!("image {image}"),
            Target::Remote { url, .. } => self.shown(url),
        }
    }

    /// Everything that the entry will run or reach, as labels and lines. An input is shown as `<NAME>`.
    pub(crate) fn preview(&self) -> Vec<(&'static str, String)> {
        let words = self.argument_groups(|_| true).into_iter().flatten().map(|word| self.shown(&word));
        let words = Vec::from_iter(words).join(" ");
        let (mut lines, pair_label, between) = match &self.target {
            Target::Package(_) => (vec![("Package", self.source()), ("Arguments", words)], "Variable", "="),
            Target::Image { .. } => (vec![("Command", format!("docker {words}"))], "Variable", "="),
            Target::Remote { .. } => (vec![("Address", self.source())], "Header", ": "),
        };
        // A variable that is only the user's own value is shown when it is asked for.
        let is_asked = |name: &str, text: &Text| matches!(&text[..], [Part::Input(input)] if input == name && self.input(name).default.is_none());
        let fixed = self.pairs.iter().filter(|(name, text)| !is_asked(name, text));
        lines.extend(fixed.map(|(name, text)| (pair_label, format!("{name}{between}{}", self.shown(text)))));
        lines.extend(self.warnings.iter().map(|warning| ("Warning", warning.clone())));
        lines.retain(|(_, line)| !line.is_empty());
        lines
    }

    fn shown(&self, text: &Text) -> String {
        let quoted = |text: &str| {
            let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "_-./:=@,+?&%".contains(it));
            if is_plain { text.to_owned() } else { format!("\"{}\"", text.escape_default()) }
        };
        let part = |part: &Part| match part {
            Part::Literal(text) => quoted(text),
            Part::Input(name) => match &self.input(name).default {
                Some(default) => format!("<{name}, by default {}>", quoted(default)),
                None => format!("<{name}>"),
            },
        };
        Some(text.iter().map(part).collect::<String>()).filter(|it| !it.is_empty()).unwrap_or("\"\"".into())
    }

    fn input(&self, name: &str) -> &Input {
        self.inputs.iter().find(|input| input.name == name).expect("a part names an input of its recipe")
    }

    /// `is_set` tells which variables have a value, since a container gets only those that are named to it.
    fn argument_groups(&self, is_set: impl Fn(&str) -> bool) -> Vec<Vec<Text>> {
        let Target::Image { image, options } = &self.target else { return self.args.clone() };
        let mut groups = vec![DOCKER_RUN.map(literal).into()];
        let passed = self.pairs.iter().filter(|(name, _)| is_set(name));
        groups.extend(passed.map(|(name, _)| vec![literal("-e"), literal(name)]));
        groups.extend(options.iter().cloned().chain([vec![literal(image)]]).chain(self.args.iter().cloned()));
        groups
    }

    /// Returns the entry, and those of the answers that are secrets.
    pub fn entry(&self, answers: &BTreeMap<String, String>) -> Result<(Entry, Vec<String>), String> {
        self.check(answers)?;
        let fill = |text: &Text, has_home| self.filled(text, answers, has_home);
        let is_local = !matches!(self.target, Target::Remote { .. });
        let pairs =
            self.pairs.iter().filter_map(|(name, text)| Some((name.clone(), fill(text, is_local)?.into())));
        let pairs: Map<_, Value> = pairs.collect();
        let groups = self.argument_groups(|name| pairs.contains_key(name));
        let fill_group =
            |group: &Vec<Text>| group.iter().map(|word| fill(word, true)).collect::<Option<Vec<_>>>();
        let args: Vec<_> = groups.iter().filter_map(fill_group).flatten().collect();
        let keys = match &self.target {
            Target::Package(Package { registry, name, version, .. }) => {
                let mut package = json!({ if *registry == Registry::Npm { "npm" } else { "pypi" }: name });
                version.iter().for_each(|version| package["version"] = json!(version));
                json!({ "package": package, "args": args, "env": pairs })
            }
            Target::Image { .. } => json!({ "command": "docker", "args": args, "env": pairs }),
            Target::Remote { url, transport } => {
                json!({ "url": fill(url, false), "transport": transport, "headers": pairs })
            }
        };
        let entry = Entry::parse(&keys.to_string())
            .map_err(|error| error.to_string().trim_start_matches("line 1: ").to_owned())?;
        let secrets =
            self.inputs.iter().filter(|input| input.is_secret).filter_map(|it| answers.get(&it.name));
        Ok((entry, secrets.filter(|value| !value.is_empty() && !is_reference(value)).cloned().collect()))
    }

    fn check(&self, answers: &BTreeMap<String, String>) -> Result<(), String> {
        for Input { name, is_required, default, choices, .. } in &self.inputs {
            match answers.get(name) {
                None if *is_required && default.is_none() => {
                    return Err(format!("it needs a value for {name}"));
                }
                Some(answer) if !(choices.is_empty() || choices.contains(answer)) => {
                    return Err(format!("{name} has to be one of: {}", choices.join(", ")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The text as the server file writes it, or `None` if an input has no value. Nothing in it expands but what the
    /// user has typed: a `${NAME}` that is a whole answer, or a leading `~`.
    fn filled(&self, text: &Text, answers: &BTreeMap<String, String>, has_home: bool) -> Option<String> {
        // Literal parts are escaped together, or `$` and `{NAME}` would join to form a variable.
        let (mut written, mut run, mut starts_as_typed) = (String::new(), String::new(), false);
        for part in text {
            let (value, is_typed) = match part {
                Part::Literal(text) => (text, false),
                Part::Input(name) => {
                    let Input { default, choices, .. } = self.input(name);
                    let value = answers.get(name).or(default.as_ref())?;
                    (value, choices.is_empty() && Some(value) != default.as_ref())
                }
            };
            if written.is_empty() && run.is_empty() {
                starts_as_typed = is_typed && value.starts_with('~');
            }
            match is_typed && is_reference(value) {
                true => {
                    written.extend([&Template::escape(&std::mem::take(&mut run)), value].map(String::as_str))
                }
                false => run += value,
            }
        }
        written += &Template::escape(&run);
        Some(if has_home && !starts_as_typed { Template::escape_home(&written) } else { written })
    }
}

fn is_reference(answer: &str) -> bool {
    answer.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_variable_name)
}
