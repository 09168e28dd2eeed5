//! The hub's choice of version, side by side with that of the real `npx` and `uvx`.

use std::process::Command;

use yard_packages::Reason::{self, *};
use yard_packages::Registry::{self, Npm, Pypi};
use yard_test_registry::Release;

use crate::bench::Bench;

/// `notes` 1.0.0 is published first. Each release prints its version.
struct Case {
    /// Versions in the order of their publishing, each with words that [`release`] knows.
    releases: &'static [&'static str],
    /// A variable as `NAME=value`, or else the content of `.npmrc` or `uv.toml`.
    setting: &'static str,
    runs: &'static str,
    passed_over: Option<(&'static str, Reason)>,
}

macro_rules! cases {
    ($registry:expr; $($name:ident: $releases:expr, $setting:expr => $runs:expr, $passed_over:expr;)+) => {$(
        #[tokio::test]
        async fn $name() {
            let case = Case { releases: &$releases, setting: $setting, runs: $runs, passed_over: $passed_over };
            compare($registry, case).await;
        }
    )+};
}

#[rustfmt::skip]
mod npx {
    use super::*;

    cases! { Npm;
        tag_on_a_prerelease: ["2.0.0-rc.1"], "" => "2.0.0-rc.1", None;
        tag_moved_back: ["2.0.0 yanked"], "" => "1.0.0", None;
        deprecated: ["1.10.0", "1.9.0", "2.0.0 deprecated"], "" => "1.10.0", Some(("2.0.0", Deprecated));
        all_deprecated: ["1.0.0 deprecated", "2.0.0 deprecated"], "" => "2.0.0", None;
        other_node: ["2.0.0 future-runtime"], "" => "1.0.0", Some(("2.0.0", NeedsOtherNode));
        deprecated_beats_other_node: ["1.0.0 deprecated", "2.0.0 future-runtime"], "" => "1.0.0", Some(("2.0.0", NeedsOtherNode));
        age_in_file: ["2.0.0 young"], "min-release-age = 7" => "1.0.0", Some(("2.0.0", NpmAgeLimit));
        age_in_variable: ["2.0.0 young"], "npm_config_min_release_age=7" => "1.0.0", Some(("2.0.0", NpmAgeLimit));
        age_with_exemption: ["2.0.0 young"], "min-release-age = 7\nmin-release-age-exclude = notes" => "1.0.0", Some(("2.0.0", NpmAgeLimit));
        age_with_no_dates: ["1.0.0 undated", "2.0.0 undated"], "min-release-age = 7" => "2.0.0", None;
    }
}

#[rustfmt::skip]
mod uvx {
    use super::*;

    cases! { Pypi;
        prerelease: ["1.10.0", "1.9.0", "2.0.0rc1"], "" => "1.10.0", None;
        prerelease_allowed: ["2.0.0rc1"], "UV_PRERELEASE=allow" => "2.0.0rc1", None;
        yanked: ["2.0.0 yanked"], "" => "1.0.0", None;
        other_python: ["2.0.0 future-runtime"], "" => "1.0.0", Some(("2.0.0", NeedsOtherPython));
        missing_dependency: ["2.0.0 needs-absent"], "" => "1.0.0", Some(("2.0.0", BrokenDependencies));
        source_only: ["2.0.0 source"], "" => "2.0.0", Some(("2.0.0", NeedsBuild));
        source_only_dependency: ["2.0.0 needs-source"], "" => "2.0.0", Some(("2.0.0", NeedsBuild));
        source_only_and_age: ["2.0.0 source", "3.0.0 young"], "UV_EXCLUDE_NEWER=7 days" => "2.0.0", Some(("2.0.0", NeedsBuild));
        age_in_variable: ["2.0.0 young"], "UV_EXCLUDE_NEWER=7 days" => "1.0.0", Some(("2.0.0", UvSettings));
        age_in_file: ["2.0.0 young"], "exclude-newer = 'P7D'\n[pip]\nstrict = true" => "1.0.0", Some(("2.0.0", UvSettings));
        hashes_for_pip: ["2.0.0"], "[pip]\ngenerate-hashes = true\nrequire-hashes = true" => "2.0.0", None;
        layout_for_pip: ["2.0.0"], "[pip]\ntarget = 'elsewhere'\nresolution = 'lowest'\nno-emit-package = ['notes']" => "2.0.0", None;
        constraints_for_projects: ["2.0.0"], "constraint-dependencies = ['notes<2']" => "2.0.0", None;
    }
}

fn release(bench: &Bench, description: &str) -> Release {
    let mut words = description.split(' ');
    let plain = bench.notes(words.next().unwrap());
    words.fold(plain, |release, word| match word {
        "yanked" => release.yanked(),
        "deprecated" => release.deprecated(),
        "young" => release.days_old(1),
        "undated" => release.undated(),
        "source" => release.source_only(),
        "future-runtime" => release.requires_node(">=999").requires_python(">=3.99"),
        "needs-absent" => release.depends_on("absent", ">=1"),
        "needs-source" => {
            bench.registry.publish(bench.library("1.0.0").source_only());
            release.depends_on("library", ">=1")
        }
        _ => panic!("unknown word {word}"),
    })
}

async fn compare(registry: Registry, case: Case) {
    let mut bench = Bench::new(registry);
    for description in ["1.0.0"].iter().chain(case.releases) {
        bench.registry.publish(release(&bench, description));
    }
    match case.setting.split_once('=').filter(|(name, _)| !name.ends_with(' ')) {
        Some((name, value)) => _ = bench.env.insert(name.into(), value.into()),
        None => bench.configure(case.setting),
    }

    let choice = bench.installer().choose(&bench.package, None).await.unwrap();
    assert_eq!(choice.passed_over.as_ref().map(|it| (it.version.as_str(), it.reason)), case.passed_over);
    // The one difference on purpose: `uvx` builds from source unasked.
    if let Some((_, NeedsBuild)) = case.passed_over {
        assert_eq!(choice.version, "1.0.0");
        bench.package.allow_scripts = true;
        assert_eq!(bench.installer().choose(&bench.package, None).await.unwrap().version, case.runs);
        let requests = bench.registry.take_requests();
        assert!(!requests.iter().any(|path| path.ends_with(".tar.gz")), "a look-up built: {requests:?}");
    }
    let hubs = bench.run(&bench.prepare().await);

    let mut runner = Command::new(bench.pick("npx", "uv"));
    runner.args(bench.pick(&["-y", "notes"][..], &["tool", "run", "notes"]));
    let output = runner.env_clear().envs(&bench.env).current_dir(bench.home()).output().unwrap();
    let runners = String::from_utf8_lossy(&output.stdout);
    assert_eq!(
        [hubs.as_str(), runners.trim()],
        [case.runs; 2],
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
