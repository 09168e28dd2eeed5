//! Packs a release as an npm tarball, a wheel or a source distribution.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Release;

/// A build backend that needs nothing from an index: it copies the prebuilt wheel beside it.
const BACKEND: &str = "import glob, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    [wheel] = glob.glob('*.whl')
    shutil.copy(wheel, wheel_directory)
    return wheel
";
const PYPROJECT: &str = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";

/// Returns the archive's file name and content.
pub(crate) fn pack(release: &Release) -> (String, Vec<u8>) {
    let stem = format!("{}-{}", module(&release.name), release.version);
    if release.is_npm {
        let mut files = release.files.clone();
        files.insert("package.json".into(), package_json(release).to_string());
        for (name, source) in &release.programs {
            files.insert(format!("{name}.js"), format!("#!/usr/bin/env node\n{source}"));
        }
        let files = files.iter().map(|(path, content)| (path.as_str(), content.as_bytes()));
        return (format!("{stem}.tgz"), tarball("package", files));
    }
    let (wheel_name, wheel) = (format!("{stem}-py3-none-any.whl"), wheel(release, &stem));
    if !release.is_source_only {
        return (wheel_name, wheel);
    }
    let files =
        [("pyproject.toml", PYPROJECT.as_bytes()), ("backend.py", BACKEND.as_bytes()), (&wheel_name, &wheel)];
    (format!("{stem}.tar.gz"), tarball(&stem, files))
}

pub(crate) fn package_json(release: &Release) -> Value {
    let bin: BTreeMap<_, _> = release.programs.keys().map(|name| (name, format!("{name}.js"))).collect();
    let scripts: BTreeMap<_, _> =
        release.install_script.iter().map(|script| ("postinstall", script)).collect();
    json!({
        "name": release.name,
        "version": release.version,
        "bin": bin,
        "dependencies": release.dependencies,
        "scripts": scripts,
    })
}

pub(crate) fn metadata(release: &Release) -> String {
    let mut metadata =
        format!("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", release.name, release.version);
    metadata.extend(release.requires_python.iter().map(|range| format!("Requires-Python: {range}\n")));
    metadata
        .extend(release.dependencies.iter().map(|(name, range)| format!("Requires-Dist: {name}{range}\n")));
    metadata
}

fn wheel(release: &Release, stem: &str) -> Vec<u8> {
    let package = module(&release.name);
    let mut files = release.files.clone();
    files.entry(format!("{package}/__init__.py")).or_default();
    let mut entry_points = String::from("[console_scripts]\n");
    for (name, source) in &release.programs {
        // Importing the module runs the program, so its entry point has nothing left to do.
        files.insert(format!("{package}/{}.py", module(name)), format!("{source}\ndef _done(): pass\n"));
        entry_points += &format!("{name} = {package}.{}:_done\n", module(name));
    }
    let info = |name: &str| format!("{stem}.dist-info/{name}");
    files.insert(info("METADATA"), metadata(release));
    files.insert(info("entry_points.txt"), entry_points);
    files.insert(info("WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into());
    let row = |(path, content): (&String, &String)| {
        format!(
            "{path},sha256={},{}\n",
            BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(content)),
            content.len()
        )
    };
    let record = files.iter().map(row).chain([info("RECORD") + ",,\n"]).collect();
    files.insert(info("RECORD"), record);

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        let mode = if content.starts_with("#!") { 0o755 } else { 0o644 };
        zip.start_file(path, zip::write::SimpleFileOptions::default().unix_permissions(mode)).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn tarball<'a>(top: &str, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, content) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, format!("{top}/{path}"), content).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn module(name: &str) -> String {
    name.replace(['-', '/', '.'], "_").replace('@', "")
}
