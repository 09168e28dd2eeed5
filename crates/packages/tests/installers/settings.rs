use yard_packages::Registry;
use yard_test_registry::{Mode, Release, path_without_uv, uv};

use crate::bench::{Bench, assert_says};

/// Installs with the registry named in `file` alone.
async fn installs_through(kind: Registry, file: &str, content: &str) -> Bench {
    let mut bench = Bench::new(kind);
    bench.registry.publish(bench.notes("1.0.0"));
    bench.env.retain(|name, _| ["HOME", "PATH", "https_proxy", "no_proxy"].contains(&name.as_str()));
    let content = content.replace("URL", &bench.pick(bench.registry.npm_url(), bench.registry.pypi_url()));
    yard_os::fs::write(&bench.home().join(file), content.as_bytes()).unwrap();
    assert_eq!(bench.run(&bench.prepare().await), "1.0.0");
    bench
}

#[tokio::test]
async fn an_npmrc_names_the_registry_and_cannot_change_the_layout() {
    installs_through(
        Registry::Npm,
        ".npmrc",
        "registry=URL\npackage-lock=false\nbin-links=false\nsave=false\n",
    )
    .await;
}

#[tokio::test]
async fn a_pip_conf_names_the_index() {
    installs_through(Registry::Pypi, ".config/pip/pip.conf", "[global]\r\nindex-url = URL\r\n").await;
}

#[tokio::test]
async fn a_uv_toml_names_the_index() {
    installs_through(Registry::Pypi, ".config/uv/uv.toml", "[[index]]\nurl = \"URL\"\ndefault = true\n")
        .await;
}

#[tokio::test]
async fn an_index_for_uv_pip_alone_still_counts() {
    installs_through(
        Registry::Pypi,
        ".config/uv/uv.toml",
        "[pip]\nindex-url = 'URL'\ngenerate-hashes = true\n",
    )
    .await;
}

#[tokio::test]
async fn the_rest_of_a_uv_toml_outlasts_its_pip_table() {
    let settings = "cache-dir = 'cache' # beside this file\n[[index]]\n# ours\nurl = 'URL' # here\ndefault = true\n[pip]\nno-deps = true\n";
    let bench = installs_through(Registry::Pypi, ".config/uv/uv.toml", settings).await;
    assert!(bench.home().join(".config/uv/cache").is_dir());
}

#[tokio::test]
async fn a_token_passes_under_any_name_that_an_npmrc_gives_it_and_stays_out_of_errors() {
    let mut bench = Bench::new(Registry::Npm);
    bench.registry.require_token("hush-hush");
    bench.registry.publish(bench.notes("1.0.0"));
    bench.registry.publish(bench.notes("2.0.0").install_script("echo got $ACME_PAT and [$UNUSED]; false"));
    let address = bench.registry.npm_url().replace("http:", "");
    bench.configure(&format!("{address}:_authToken=${{ACME_PAT}}\n; old=${{UNUSED}}\n"));
    assert_says(&bench.refusal("1.0.0").await, "refused access");

    bench.env.extend([("ACME_PAT".into(), "hush-hush".into()), ("UNUSED".into(), "other".into())]);
    assert_eq!(bench.run(&bench.install("1.0.0").await), "1.0.0");
    bench.package.allow_scripts = true;
    assert_says(&bench.refusal("2.0.0").await, "got [secret] and []");
}

#[tokio::test]
async fn a_missing_uv_is_installed_with_pip() {
    let mut bench = Bench::new(Registry::Pypi);
    bench.env.insert("PATH".into(), path_without_uv());
    let launcher = format!("#!/bin/sh\nexec '{}' \"$@\"\n", uv().display());
    bench.registry.publish(Release::pypi("uv", "1.0.0").file("uv-1.0.0.data/scripts/uv", &launcher));
    bench.registry.publish(bench.notes("1.0.0"));
    assert_eq!(bench.run(&bench.prepare().await), "1.0.0");
    assert!(bench.data().join("tools/uv/bin/uv").is_file());
}

crate::on_both_registries!(a_proxy_is_used, a_registry_password_stays_out_of_errors);

/// The test registry answers by path alone, so it can stand in as the proxy for one that is down.
async fn a_proxy_is_used(mut bench: Bench) {
    let closed = yard_test_registry::TestRegistry::start();
    closed.set_mode(Mode::Down);
    bench.registry.publish(bench.notes("1.0.0"));
    bench.env.extend(closed.env());
    bench.env.remove("no_proxy");
    for name in ["http_proxy", "https_proxy"] {
        bench.env.insert(name.into(), bench.registry.npm_url().replace("/npm/", ""));
    }
    assert_eq!(bench.run(&bench.prepare().await), "1.0.0");
    assert!(closed.take_requests().is_empty());
}

async fn a_registry_password_stays_out_of_errors(mut bench: Bench) {
    bench.env.values_mut().for_each(|value| *value = value.replace("http://", "http://me:hush-hush@"));
    bench.registry.set_mode(Mode::Down);
    let error = bench.refusal("1.0.0").await;
    assert!(error.contains("127.0.0.1") && !error.contains("hush"), "{error}");
}
