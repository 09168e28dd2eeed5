//! A server as its README configures it, and the comparison of its two runs.

use std::path::PathBuf;

use yard_testkit::namespace::offline_as_ordinary_user;
use yard_testkit::third_party::{npm_mirror, pypi_mirror, tool};
use yard_testkit::{Value, json};

use super::loopback::{self, Handler};
use super::run::{Launch, Run};

enum Package {
    /// `name@version`
    Npm(&'static str),
    /// `name==version`, then whatever else the index must have or lack.
    Pypi(&'static [&'static str]),
}

pub struct Server {
    package: Package,
    entry: Value,
    stand_in: Option<Handler>,
    pub(super) files: Vec<(String, String)>,
    pub(super) data: &'static [&'static str],
    pub(super) unstable_files: &'static [&'static str],
    pub(super) varying: &'static [&'static str],
    pub(super) known_difference: Option<&'static str>,
    pub(super) ignores_end_of_input: bool,
    pub(super) capabilities: Value,
}

impl Server {
    /// `npx -y PACKAGE`
    pub fn npx(package: &'static str) -> Self {
        Self::new(Package::Npm(package), "npx").args(&["-y", package])
    }

    /// `uvx REQUIREMENT`, with the first of the requirements. The index has the others too.
    pub fn uvx(requirements: &'static [&'static str]) -> Self {
        Self::uvx_as(requirements, &requirements[..1])
    }

    /// `uvx WORDS`, for a README that gives it options.
    pub fn uvx_as(requirements: &'static [&'static str], words: &[&str]) -> Self {
        Self::new(Package::Pypi(requirements), "uvx").args(words)
    }

    fn new(package: Package, command: &str) -> Self {
        Self {
            package,
            entry: json!({"type": "stdio", "command": command, "args": [], "env": {}}),
            stand_in: None,
            files: Vec::new(),
            data: &[],
            unstable_files: &[],
            varying: &[],
            known_difference: None,
            ignores_end_of_input: false,
            capabilities: json!({}),
        }
    }

    /// Here and in [`Self::env`], `[ROOT]` stands for the run's scratch folder.
    pub fn args(mut self, args: &[&str]) -> Self {
        self.entry["args"].as_array_mut().unwrap().extend(args.iter().copied().map(Value::from));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.entry["env"][name] = value.into();
        self
    }

    /// A file that each run starts with. One that begins with `#!` is executable.
    pub fn file(mut self, path: &str, content: &str) -> Self {
        self.files.push((path.into(), content.into()));
        self
    }

    /// What its clients declare besides roots.
    pub fn for_clients_with(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    /// What answers at [`loopback::SITE`].
    pub fn stand_in(self, handler: Handler) -> Self {
        Self { stand_in: Some(handler), ..self }
    }

    /// Files and folders to compare besides the projects, such as `home/notes`.
    pub fn data(self, paths: &'static [&'static str]) -> Self {
        Self { data: paths, ..self }
    }

    /// Endings of the names of files whose bytes differ between direct runs. Only their presence is compared.
    pub fn unstable_files(self, endings: &'static [&'static str]) -> Self {
        Self { unstable_files: endings, ..self }
    }

    /// The times and random ids in its answers, as [patterns](yard_testkit::normalize).
    pub fn varying(self, patterns: &'static [&'static str]) -> Self {
        Self { varying: patterns, ..self }
    }

    /// A regular expression for text that the hub changes. docs/comparison.md has to list it.
    pub fn known_difference(self, pattern: &'static str) -> Self {
        Self { known_difference: Some(pattern), ..self }
    }

    /// A client has to send it SIGTERM.
    pub fn ignores_end_of_input(self) -> Self {
        Self { ignores_end_of_input: true, ..self }
    }

    pub(super) fn entry(&self, root: &str) -> Value {
        serde_json::from_str(&self.entry.to_string().replace("[ROOT]", root)).unwrap()
    }

    /// The folders that its launcher needs on PATH, each before the last.
    pub(super) fn tools(&self) -> Vec<PathBuf> {
        match self.package {
            Package::Npm(_) => vec![tool("node26")],
            // `uvx` is beside the real `uv`, and so is a Python that must come second.
            Package::Pypi(_) => {
                let uv = tool("uv").join("uv").canonicalize().unwrap();
                vec![uv.parent().unwrap().into(), tool("python313")]
            }
        }
    }

    /// `COMPARE_WITH=direct` makes the second run direct too, which shows whether a script is deterministic.
    pub fn compare(self, script: impl Fn(&Run)) {
        self.tools();
        let mirror = match self.package {
            Package::Npm(package) => npm_mirror(package),
            Package::Pypi(requirements) => pypi_mirror(requirements),
        };
        offline_as_ordinary_user(|| {
            loopback::serve_mirror(mirror);
            if let Some(handler) = self.stand_in {
                loopback::serve_site(handler);
            }
            let is_control = std::env::var("COMPARE_WITH").is_ok_and(|with| with == "direct");
            let second = if is_control { Launch::Direct } else { Launch::Hub };
            let expected = Run::play(&self, Launch::Direct, None, &script);
            Run::play(&self, second, Some(expected), &script);
        });
    }
}
