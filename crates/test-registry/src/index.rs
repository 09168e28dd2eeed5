//! The published releases, as npm's package documents and as PyPI's simple JSON index.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use crate::{Release, archive};

#[derive(Default)]
pub(crate) struct Index(Vec<Published>);

struct Published {
    release: Release,
    file_name: String,
    file: Vec<u8>,
}

impl Index {
    pub fn publish(&mut self, release: Release) {
        let (file_name, file) = archive::pack(&release);
        self.0.retain(|published| published.file_name != file_name);
        self.0.push(Published { release, file_name, file });
    }

    /// The content type and body for `path`.
    pub fn get(&self, url: &str, path: &str) -> Option<(&'static str, Vec<u8>)> {
        let (section, name) = path.trim_matches('/').split_once('/')?;
        if section == "files" {
            let published = self.0.iter().find(|published| published.file_name == name)?;
            return Some(("application/octet-stream", published.file.clone()));
        }
        if section == "metadata" {
            let published = self.0.iter().find(|published| published.file_name == name)?;
            return Some(("text/plain", archive::metadata(&published.release).into_bytes()));
        }
        let is_npm = section == "npm";
        let is_asked =
            |published: &&Published| published.release.is_npm == is_npm && published.release.name == name;
        let releases: Vec<_> = self.0.iter().filter(is_asked).collect();
        releases.first()?;
        let (kind, document) = if is_npm {
            ("application/json", npm_document(url, name, &releases))
        } else {
            ("application/vnd.pypi.simple.v1+json", simple_index(url, name, &releases))
        };
        Some((kind, document.to_string().into_bytes()))
    }
}

/// As on npm, each publish moves the `latest` tag, even to a pre-release.
fn npm_document(url: &str, name: &str, releases: &[&Published]) -> Value {
    let mut document = json!({ "name": name });
    for Published { release, file_name, file } in releases {
        let mut manifest = archive::package_json(release);
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(file)));
        manifest["dist"] = json!({ "tarball": format!("{url}/files/{file_name}"), "integrity": integrity });
        if release.is_deprecated {
            manifest["deprecated"] = "no longer supported".into();
        }
        if let Some(range) = &release.requires_node {
            manifest["engines"] = json!({ "node": range });
        }
        document["versions"][&release.version] = manifest;
        if let Some(published) = release.published {
            document["time"][&release.version] = format!("{published:.3}").into();
        }
        if !release.is_yanked {
            document["dist-tags"]["latest"] = release.version.as_str().into();
        }
    }
    document
}

fn simple_index(url: &str, name: &str, releases: &[&Published]) -> Value {
    let describe = |Published { release, file_name, file }: &Published| {
        let mut described = json!({
            "filename": file_name,
            "url": format!("{url}/files/{file_name}"),
            "hashes": { "sha256": hex::encode(Sha256::digest(file)) },
            "size": file.len(),
            "requires-python": release.requires_python,
            "core-metadata": !release.is_source_only,
            "yanked": release.is_yanked,
        });
        if let Some(published) = release.published {
            described["upload-time"] = format!("{published:.6}").into();
        }
        described
    };
    let files: Vec<_> = releases.iter().copied().map(describe).collect();
    json!({ "meta": { "api-version": "1.1" }, "name": name, "files": files })
}
