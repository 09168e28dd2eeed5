//! A scratch home, a registry, and the package `notes` to install from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;
use yard_os::process::SystemSpawner;
use yard_packages::{Deployment, Error, Install, InstallDir, Installer, Package, Registry, Resolve};
use yard_test_registry::{Release, TestRegistry};

pub struct Bench {
    pub registry: TestRegistry,
    pub package: Package,
    pub env: BTreeMap<String, String>,
    home: TempDir,
}

impl Bench {
    pub fn new(kind: Registry) -> Self {
        let home = tempfile::Builder::new().prefix("my home ").tempdir().unwrap();
        let registry = TestRegistry::start();
        let mut env = registry.env();
        env.insert("HOME".into(), home.path().to_str().unwrap().into());
        Self { registry, package: Package::from_spec(kind, "notes").unwrap(), env, home }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn data(&self) -> PathBuf {
        self.home().join("data")
    }

    pub fn pick<T>(&self, npm: T, pypi: T) -> T {
        if self.package.registry == Registry::Npm { npm } else { pypi }
    }

    pub fn release(&self, name: &str, version: &str) -> Release {
        self.pick(Release::npm(name, version), Release::pypi(name, version))
    }

    /// A release whose program prints its version.
    pub fn notes(&self, version: &str) -> Release {
        self.release("notes", version).program("notes", &self.printing(version))
    }

    pub fn printing(&self, text: &str) -> String {
        format!("{}('{text}')", self.pick("console.log", "print"))
    }

    /// A release whose program prints the version of its dependency.
    pub fn notes_with_library(&self, version: &str) -> Release {
        self.release("notes", version)
            .program("notes", self.pick("require('library')", "import library"))
            .depends_on("library", ">=1")
    }

    pub fn library(&self, version: &str) -> Release {
        self.release("library", version)
            .file(self.pick("index.js", "library/__init__.py"), &self.printing(version))
    }

    /// Writes the user's `.npmrc` or `uv.toml`.
    pub fn configure(&self, settings: &str) {
        let file = self.home().join(self.pick(".npmrc", ".config/uv/uv.toml"));
        yard_os::fs::write(&file, settings.as_bytes()).unwrap();
    }

    pub fn installer(&self) -> Installer {
        Installer::new(&self.data(), self.env.clone(), Arc::new(|_| ()), Arc::new(SystemSpawner))
    }

    pub fn deployment(&self) -> Deployment {
        Deployment::new(&self.data(), "server", &self.package)
    }

    pub fn install_dir(&self) -> InstallDir {
        self.deployment().install_dir().unwrap()
    }

    pub async fn resolve(&self, version: &str, resolve: Resolve) -> Result<Install, Error> {
        self.installer().install(&self.install_dir(), &self.package, version, resolve).await
    }

    pub async fn install(&self, version: &str) -> Install {
        self.resolve(version, Resolve::Today).await.unwrap()
    }

    pub async fn refusal(&self, version: &str) -> String {
        self.resolve(version, Resolve::Today).await.unwrap_err().to_string()
    }

    pub async fn prepare(&self) -> Install {
        self.deployment().prepare(&self.installer()).await.unwrap()
    }

    /// What the install's program prints.
    pub fn run(&self, install: &Install) -> String {
        let output = Command::new(&install.bin).env_clear().env("PATH", &self.env["PATH"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// A file in the package's own folder.
    pub fn own_file(&self, install: &Install, name: &str) -> PathBuf {
        let packages = match self.package.registry {
            Registry::Npm => install.dir.join("node_modules"),
            Registry::Pypi => files_in(&install.dir.join("lib")).remove(0).join("site-packages"),
        };
        packages.join("notes").join(name)
    }
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}
