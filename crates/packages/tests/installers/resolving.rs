use std::time::Duration;

use jiff::Timestamp;
use yard_packages::{Resolve, cutoff};
use yard_test_registry::Mode;

use crate::bench::{Bench, assert_says};

crate::on_both_registries!(
    a_package_that_is_up_to_date_takes_one_request,
    the_stricter_of_two_age_limits_holds,
    a_minimum_age_never_leads_to_a_withdrawn_release,
    a_minimum_age_holds_for_dependencies_too,
    a_release_of_unknown_age_is_never_taken_as_old,
    a_reinstall_gives_the_same_tree,
);

fn three_days_ago() -> Timestamp {
    cutoff(Duration::from_hours(72), Timestamp::now())
}

async fn a_package_that_is_up_to_date_takes_one_request(bench: Bench) {
    bench.registry.publish(bench.library("1.0.0"));
    for version in ["1.9.0", "1.10.0"] {
        bench.registry.publish(bench.notes_with_library(version));
    }
    bench.registry.publish(bench.notes("1.11.0").yanked());
    let latest = async || bench.installer().choose(&bench.package, Some("1.10.0")).await;
    assert_eq!(latest().await.unwrap().version, "1.10.0");
    let requests = bench.registry.take_requests();
    assert_eq!(requests.len(), 1, "{requests:?}");

    for version in ["1.12.0", "1.13.0"] {
        bench.registry.publish(bench.notes(version));
        assert_eq!(latest().await.unwrap().version, version);
    }
    bench.registry.set_mode(Mode::Down);
    assert!(latest().await.unwrap_err().is_unreachable());
}

async fn the_stricter_of_two_age_limits_holds(bench: Bench) {
    for (version, days) in [("1.0.0", 10), ("2.0.0", 5), ("3.0.0", 2)] {
        bench.registry.publish(bench.library(version).days_old(days));
        bench.registry.publish(bench.notes_with_library(version).days_old(days));
    }
    for (days, expected) in [(7, "1.0.0"), (1, "2.0.0")] {
        bench.configure(
            &bench.pick(format!("min-release-age={days}"), format!("exclude-newer = '{days} days'")),
        );
        let version = bench.installer().latest(&bench.package, Some(three_days_ago())).await.unwrap();
        let install = bench.resolve(&version, Resolve::Before(three_days_ago())).await.unwrap();
        assert_eq!([version, bench.run(&install)], [expected; 2], "the package, and its dependency");
    }
}

async fn a_minimum_age_never_leads_to_a_withdrawn_release(bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0"));
    bench.registry.publish(bench.notes("3.0.0").yanked());
    bench.registry.publish(bench.notes("2.0.0").days_old(1));
    // An exemption from the user's own limit is none from `minAge`.
    bench.configure(bench.pick("min-release-age-exclude=notes", "exclude-newer-package = { notes = false }"));
    assert_eq!(bench.installer().latest(&bench.package, Some(three_days_ago())).await.unwrap(), "1.0.0");
}

async fn a_minimum_age_holds_for_dependencies_too(bench: Bench) {
    for (version, days) in [("1.0.0", 4), ("2.0.0", 2)] {
        bench.registry.publish(bench.library(version).days_old(days));
        bench.registry.publish(bench.notes_with_library(version).days_old(days));
    }
    assert_eq!(bench.installer().latest(&bench.package, Some(three_days_ago())).await.unwrap(), "1.0.0");
    // An earlier install of the same version took younger dependencies, and must not be taken as it is.
    assert_eq!(bench.run(&bench.install("1.0.0").await), "2.0.0");
    let install = bench.resolve("1.0.0", Resolve::Before(three_days_ago())).await.unwrap();
    assert_eq!(bench.run(&install), "1.0.0");
}

async fn a_release_of_unknown_age_is_never_taken_as_old(bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0").undated());
    let error = bench.installer().latest(&bench.package, Some(three_days_ago())).await.unwrap_err();
    assert_says(&error.to_string(), "known to be older than `minAge`");
    let error = bench.resolve("1.0.0", Resolve::AsOfRelease).await.unwrap_err();
    assert_says(&error.to_string(), "does not say when notes 1.0.0 was released");
}

async fn a_reinstall_gives_the_same_tree(bench: Bench) {
    bench.registry.publish(bench.library("1.0.0"));
    bench.registry.publish(bench.notes_with_library("1.0.0"));
    bench.install("1.0.0").await;
    bench.registry.publish(bench.library("2.0.0"));
    std::fs::remove_dir_all(bench.data().join("packages")).unwrap();
    assert_eq!(bench.run(&bench.install("1.0.0").await), "1.0.0");
}
