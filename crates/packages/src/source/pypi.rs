//! PyPI packages, each in a virtual environment made by uv.

use std::io;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use tempfile::NamedTempFile;

use super::uv_settings::UvSettings;
use super::{Request, pip_settings, uv};
use crate::environment::is_on;
use crate::install_dir::Tree;
use crate::layout::python_folder;
use crate::name::{normalized, short_name};
use crate::runner::{INSTALL_TIMEOUT_MINUTES, QUERY_TIMEOUT_MINUTES, Runner};
use crate::temp::Temp;
use crate::{Error, Package, blocking};

/// The Python versions that the MCP SDK supports. The first Python on a Mac's PATH is often older.
const DEFAULT_PYTHON: &str = ">=3.10";

pub(crate) struct Pypi {
    runner: Runner,
    uv: PathBuf,
    no_index: bool,
    pub(super) settings: UvSettings,
    /// A filtered copy of the user's `uv.toml`, if one is needed. `UV_CONFIG_FILE` points to it.
    _config: Option<Temp<NamedTempFile>>,
}

impl Pypi {
    pub async fn open(mut runner: Runner, data_dir: &Path) -> Result<Self, Error> {
        let env = runner.env.clone();
        let (shared, config, settings) = blocking(move || {
            let settings = UvSettings::read(&env);
            (pip_settings::share(env, &settings), settings.file_for_uv_pip(), settings)
        })
        .await;
        let config = config?.map(Temp::from);
        runner.env = shared.env;
        runner
            .env
            .extend(config.iter().map(|file| ("UV_CONFIG_FILE".into(), file.path().display().to_string())));
        runner.env.entry("UV_PYTHON_DOWNLOADS".into()).or_insert_with(|| "never".into());
        let uv = uv::find_or_install(&runner, data_dir).await?;
        Ok(Self { runner, uv, no_index: shared.no_index, settings, _config: config })
    }

    pub async fn released(&self, package: &Package, version: &str) -> Result<Option<Timestamp>, Error> {
        let pin = format!("{}=={version}", package.name);
        let files = self
            .compile_for_any_python(package, &pin, &["--no-deps", "--no-cache", "--format=pylock.toml"])
            .await?;
        let times = files.split("upload-time = ").skip(1);
        let newest = times.filter_map(|rest| rest.split([',', ' ']).next()?.parse::<Timestamp>().ok()).max();
        // uv prints whole seconds, and compares the exact time.
        Ok(newest.and_then(|time| Timestamp::from_second(time.as_second() + 1).ok()))
    }

    pub async fn install(&self, request: &Request<'_>) -> Result<Tree, Error> {
        let Request { package, version, dir, .. } = *request;
        let constraints = Temp::file(request.lock.clone().unwrap_or_default()).await?;
        let age_flags = request.before.map(|cutoff| self.settings.age_flags(&short_name(package), cutoff));
        let age_flags = age_flags.transpose()?.unwrap_or_default();
        let may_build = self.may_build(package);
        let attempt = async |python: String, cache_flags: &[&str]| {
            let mut venv = self.runner.command(&self.uv);
            venv.args(["venv", "--quiet", "--allow-existing", "--no-project", "--python", &python]).arg(dir);
            venv.args(request.will_move.then_some("--relocatable"));
            self.runner.run(&request.action(), venv, INSTALL_TIMEOUT_MINUTES).await?;
            let mut install = self.pip("install");
            // Copies, not hard links: a server that edits its own files must not edit uv's cache with them.
            install.arg("--python").arg(dir).arg("--link-mode=copy").args(cache_flags);
            install.args(&age_flags).args((!may_build).then_some("--no-build"));
            if request.lock.is_some() {
                install.arg("--constraint").arg(constraints.path());
            }
            install.arg("--").arg(format!("{}=={version}", package.name));
            self.runner.run(&request.action(), install, INSTALL_TIMEOUT_MINUTES).await
        };
        let mut python = self.default_python();
        let mut outcome = attempt(python.clone(), &["--refresh"]).await;
        if let Some(needed) = outcome.as_ref().err().and_then(python_needed) {
            python = needed;
            for folder in ["bin", "lib"] {
                tokio::fs::remove_dir_all(dir.join(folder)).await?;
            }
            outcome = attempt(python.clone(), &["--refresh"]).await;
        }
        outcome.map_err(|error| as_missing_python(error, python.clone()))?;
        let venv = dir.to_owned();
        if blocking(move || super::pypi_records::has_altered_data(&venv)).await? {
            attempt(python, &["--no-cache", "--reinstall"]).await?;
        }
        let (name, dir) = (short_name(package), dir.to_owned());
        Ok(blocking(move || inspect(&name, &dir)).await?)
    }

    /// Like `uvx`, it turns to another Python only where nothing resolves for the usual one.
    pub(super) async fn compile_for_any_python(
        &self,
        package: &Package,
        requirement: &str,
        options: &[&str],
    ) -> Result<String, Error> {
        let outcome = self.compile(package, requirement, options).await;
        match outcome.as_ref().err().and_then(python_needed) {
            Some(python) => self.compile_for(python, package, requirement, options).await,
            None => outcome,
        }
    }

    pub(super) async fn compile(
        &self,
        package: &Package,
        requirement: &str,
        options: &[&str],
    ) -> Result<String, Error> {
        self.compile_for(self.default_python(), package, requirement, options).await
    }

    async fn compile_for(
        &self,
        python: String,
        package: &Package,
        requirement: &str,
        options: &[&str],
    ) -> Result<String, Error> {
        let input = Temp::file(requirement.into()).await?;
        let mut command = self.pip("compile");
        command.arg(input.path()).args(["--no-header", "--no-annotate", "--python", &python]).args(options);
        let outcome =
            self.runner.run(&format!("look up {}", package.name), command, QUERY_TIMEOUT_MINUTES).await;
        outcome.map_err(|error| as_missing_python(error, python))
    }

    fn pip(&self, verb: &str) -> std::process::Command {
        let mut command = self.runner.command(&self.uv);
        command.args(["pip", verb]).args(self.no_index.then_some("--no-index")).env("UV_NO_WRAP", "1");
        command
    }

    /// Checks `UV_NO_BUILD` here, because `uvx` honours it and `uv pip` does not.
    pub(super) fn may_build(&self, package: &Package) -> bool {
        package.allow_scripts && !is_on(self.runner.env.get("UV_NO_BUILD"))
    }

    fn default_python(&self) -> String {
        let chosen = self.runner.env.get("UV_PYTHON").or(self.settings.python_pin.as_ref());
        chosen.map_or(DEFAULT_PYTHON, String::as_str).to_owned()
    }
}

/// The range of Python versions that a failed resolution asked for, such as `>=3.12`.
fn python_needed(error: &Error) -> Option<String> {
    let Error::Failed { output, .. } = error else { return None };
    let range =
        output.split_once("does not satisfy Python")?.1.split_whitespace().next()?.trim_end_matches(',');
    range.parse::<pep440_rs::VersionSpecifiers>().is_ok().then(|| range.to_owned())
}

fn as_missing_python(error: Error, python: String) -> Error {
    match error {
        Error::Failed { output, .. } if output.contains("No interpreter found") => Error::NoPython(python),
        other => other,
    }
}

pub(super) fn inspect(name: &str, dir: &Path) -> io::Result<Tree> {
    let site_packages = python_folder(dir).unwrap_or_default().join("site-packages");
    let (mut pins, mut programs, mut own_paths) = (Vec::new(), Vec::new(), Vec::new());
    for entry in fs_err::read_dir(dir.join(&site_packages))? {
        let entry = entry?;
        let folder = entry.file_name().to_string_lossy().into_owned();
        let Some((project, version)) =
            folder.strip_suffix(".dist-info").and_then(|stem| stem.rsplit_once('-'))
        else {
            continue;
        };
        pins.push(format!("{project}=={version}\n"));
        if normalized(project) != name {
            continue;
        }
        for row in fs_err::read_to_string(entry.path().join("RECORD"))?.lines() {
            let file = row.split(',').next().unwrap_or_default();
            if let Some(program) = file.strip_prefix("../../../bin/") {
                programs.push(program.to_owned());
            } else if let Some(Component::Normal(top)) = Path::new(file).components().next() {
                own_paths.extend((top != folder.as_str()).then(|| site_packages.join(top)));
            }
        }
    }
    pins.sort();
    own_paths.dedup();
    Ok(Tree { programs, own_paths, skipped_scripts: Vec::new(), lock: pins.concat(), node: None })
}
