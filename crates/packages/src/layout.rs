//! Where npm and uv put things inside an install, and which files are code or caches rather than a server's data.

use std::path::{Path, PathBuf};

use crate::Registry;

const CODE_EXTENSIONS: [&str; 13] =
    ["js", "mjs", "cjs", "ts", "mts", "cts", "map", "node", "wasm", "py", "pyi", "so", "dylib"];
const CACHES: [&str; 3] = ["__pycache__", ".DS_Store", "node_modules/.cache"];

pub(crate) fn bin_folder(registry: Registry) -> &'static Path {
    Path::new(match registry {
        Registry::Npm => "node_modules/.bin",
        Registry::Pypi => "bin",
    })
}

/// `lib/python3.N` of the virtual environment in `dir`.
pub(crate) fn python_folder(dir: &Path) -> Option<PathBuf> {
    let mut folders = dir.join("lib").read_dir().ok()?.flatten();
    Some(
        Path::new("lib")
            .join(folders.find(|folder| folder.path().join("site-packages").is_dir())?.file_name()),
    )
}

pub(crate) fn is_code(file: &Path) -> bool {
    file.extension().is_some_and(|extension| CODE_EXTENSIONS.iter().any(|code| extension == *code))
        || ["package.json", "package-lock.json", ".package-lock.json", "pyvenv.cfg"]
            .iter()
            .any(|name| file.ends_with(name))
        || ["bin", "node_modules/.bin"].iter().any(|folder| file.starts_with(folder))
        || file.iter().any(|part| part.as_encoded_bytes().ends_with(b".dist-info"))
}

/// Whether `path` is a file or folder that tools recreate, and so is never a server's data.
pub fn is_cache(path: &Path) -> bool {
    CACHES.iter().any(|cache| path.ends_with(cache))
}
