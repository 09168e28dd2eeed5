//! PyPI packages, each in a virtual environment made by uv.

use std::io;
use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;

use super::{Request, Tree, normalized, pip_settings, short_name, uv};
use crate::runner::{INSTALL_MINUTES, QUERY_MINUTES, Runner};
use crate::{Error, Package, blocking};

/// What the MCP SDK needs. The first Python on a Mac's PATH is often older.
const USUAL_PYTHON: &str = ">=3.10";

pub(crate) struct Pypi {
    runner: Runner,
    uv: PathBuf,
    no_index: bool,
}

impl Pypi {
    pub async fn open(mut runner: Runner, data_dir: &Path) -> Result<Self, Error> {
        let env = runner.env.clone();
        let settings = blocking(move || pip_settings::share(env)).await;
        runner.env = settings.env;
        runner.env.entry("UV_PYTHON_DOWNLOADS".into()).or_insert_with(|| "never".into());
        Ok(Self { uv: uv::find_or_install(&runner, data_dir).await?, runner, no_index: settings.no_index })
    }

    pub async fn latest(
        &self,
        package: &Package,
        before: Option<Timestamp>,
    ) -> Result<Option<String>, Error> {
        let mut options = vec!["--no-annotate".to_owned()];
        options.extend(before.map(exclude_newer));
        match self.compile(package, &package.name, &options).await {
            Ok(pins) => Ok(pins.lines().find_map(|pin| Some(pin.split_once("==")?.1.trim().to_owned()))),
            Err(Error::Failed { output, advice, .. })
                if before.is_some() && advice.is_none() && output.contains("No solution found") =>
            {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub async fn released(&self, package: &Package, version: &str) -> Result<Option<Timestamp>, Error> {
        let pin = format!("{}=={version}", package.name);
        let files = self.compile(package, &pin, &["--format=pylock.toml".into()]).await?;
        let times = files.split("upload-time = ").skip(1);
        let newest = times.filter_map(|rest| rest.split([',', ' ']).next()?.parse::<Timestamp>().ok()).max();
        // uv prints whole seconds, and compares the exact time.
        Ok(newest.and_then(|time| Timestamp::from_second(time.as_second() + 1).ok()))
    }

    pub async fn install(&self, request: &Request<'_>) -> Result<Tree, Error> {
        let Request { package, version, dir, .. } = *request;
        let constraints = tempfile::NamedTempFile::new()?;
        tokio::fs::write(&constraints, request.lock.as_deref().unwrap_or_default()).await?;
        let attempt = async |python: String| {
            let mut venv = self.runner.command(&self.uv);
            venv.args(["venv", "--quiet", "--allow-existing", "--no-project", "--python", &python]).arg(dir);
            venv.args(request.will_move.then_some("--relocatable"));
            self.runner.run(&request.action(), &mut venv, INSTALL_MINUTES).await?;
            let mut install = self.pip("install", package);
            // Copies, not hard links: a server that edits its own files must not edit uv's cache with them.
            install.arg("--python").arg(dir).args(["--link-mode=copy", "--refresh"]);
            install.args(request.before.map(exclude_newer));
            if request.lock.is_some() {
                install.arg("--constraint").arg(constraints.path());
            }
            install.arg("--").arg(format!("{}=={version}", package.name));
            self.runner.run(&request.action(), &mut install, INSTALL_MINUTES).await
        };
        let mut python = self.usual_python();
        let mut outcome = attempt(python.clone()).await;
        if let Some(needed) = python_needed(&outcome) {
            python = needed;
            for folder in ["bin", "lib"] {
                tokio::fs::remove_dir_all(dir.join(folder)).await?;
            }
            outcome = attempt(python.clone()).await;
        }
        outcome.map_err(|error| naming_python(error, python))?;
        let (name, dir) = (short_name(package), dir.to_owned());
        Ok(blocking(move || inspect(&name, &dir)).await?)
    }

    /// Resolves one requirement without its dependencies, which takes one request.
    async fn compile(
        &self,
        package: &Package,
        requirement: &str,
        options: &[String],
    ) -> Result<String, Error> {
        let input = tempfile::NamedTempFile::new()?;
        tokio::fs::write(&input, requirement).await?;
        let attempt = async |python: String| {
            let mut command = self.pip("compile", package);
            command.arg(input.path()).args(["--no-deps", "--no-cache", "--no-header", "--python", &python]);
            let action = format!("look up {}", package.name);
            let outcome = self.runner.run(&action, command.args(options), QUERY_MINUTES).await;
            outcome.map_err(|error| naming_python(error, python))
        };
        let outcome = attempt(self.usual_python()).await;
        match python_needed(&outcome) {
            Some(python) => attempt(python).await,
            None => outcome,
        }
    }

    fn pip(&self, verb: &str, package: &Package) -> tokio::process::Command {
        let mut command = self.runner.command(&self.uv);
        command.args(["pip", verb]).env("UV_NO_WRAP", "1");
        command
            .args((!package.allow_scripts).then_some("--no-build"))
            .args(self.no_index.then_some("--no-index"));
        command
    }

    fn usual_python(&self) -> String {
        self.runner.env.get("UV_PYTHON").map_or(USUAL_PYTHON, String::as_str).to_owned()
    }
}

fn exclude_newer(cutoff: Timestamp) -> String {
    format!("--exclude-newer={cutoff}")
}

/// The range of Python versions that a failed resolution asked for, such as `>=3.12`.
fn python_needed(outcome: &Result<String, Error>) -> Option<String> {
    let Err(Error::Failed { output, .. }) = outcome else { return None };
    let range =
        output.split_once("does not satisfy Python")?.1.split_whitespace().next()?.trim_end_matches(',');
    range.parse::<pep440_rs::VersionSpecifiers>().is_ok().then(|| range.to_owned())
}

fn naming_python(error: Error, python: String) -> Error {
    match error {
        Error::Failed { output, .. } if output.contains("No interpreter found") => Error::NoPython(python),
        other => other,
    }
}

/// `lib/python3.N` of the virtual environment in `dir`.
pub(crate) fn python_folder(dir: &Path) -> Option<PathBuf> {
    let mut folders = dir.join("lib").read_dir().ok()?.flatten();
    Some(
        Path::new("lib")
            .join(folders.find(|folder| folder.path().join("site-packages").is_dir())?.file_name()),
    )
}

fn inspect(name: &str, dir: &Path) -> io::Result<Tree> {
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
