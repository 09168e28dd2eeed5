use std::fs::{read_to_string, write};

use yard_packages::Resolve;
use yard_test_registry::Mode;

use crate::bench::{Bench, assert_says};

crate::on_both_registries!(
    the_first_latest_stays_until_a_pin_changes_it,
    an_old_release_gets_the_dependencies_of_its_day,
    an_update_that_was_cut_short_is_settled,
);

async fn the_first_latest_stays_until_a_pin_changes_it(mut bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0"));
    assert!(bench.deployment().ready().is_none());
    let first = bench.prepare().await;
    write(bench.own_file(&first, "notes.txt"), "mine").unwrap();
    bench.registry.publish(bench.notes("2.0.0"));
    bench.registry.set_mode(Mode::Down);
    assert_eq!(bench.deployment().ready().unwrap().version, "1.0.0");
    assert_eq!(bench.prepare().await.version, "1.0.0");

    bench.registry.set_mode(Mode::Up);
    bench.package.version = Some("2.0.0".into());
    assert!(bench.deployment().ready().is_none());
    assert_eq!(read_to_string(bench.own_file(&bench.prepare().await, "notes.txt")).unwrap(), "mine");
    assert_eq!(bench.deployment().record().unwrap().previous.unwrap(), "1.0.0");
    bench.package.name = "another".into();
    assert_eq!(bench.deployment().record().unwrap().current, None);
}

async fn an_old_release_gets_the_dependencies_of_its_day(bench: Bench) {
    bench.registry.publish(bench.notes_with_library("1.0.0").days_old(300));
    bench.registry.publish(bench.library("1.0.0").days_old(299));
    bench.registry.publish(bench.library("2.0.0").days_old(100));
    let deployment = bench.deployment();
    let fresh = bench.prepare().await;
    assert_eq!(bench.run(&fresh), "2.0.0");
    write(bench.own_file(&fresh, "notes.txt"), "mine").unwrap();

    let again = bench.resolve("1.0.0", Resolve::AsOfRelease).await.unwrap();
    assert_eq!(bench.run(&again), "1.0.0");
    assert_eq!(read_to_string(bench.own_file(&again, "notes.txt")).unwrap(), "mine");
    assert!(deployment.ready().unwrap().resolved_as_of.is_some());
    assert_eq!(bench.run(&bench.resolve("1.0.0", Resolve::NotAsOfRelease).await.unwrap()), "2.0.0");
}

async fn an_update_that_was_cut_short_is_settled(bench: Bench) {
    bench.registry.publish(bench.notes("1.0.0"));
    let old = bench.prepare().await;
    bench.registry.publish(bench.notes("2.0.0"));
    bench.install("2.0.0").await;
    let switch = |record: &mut yard_packages::Record| {
        record.advance("2.0.0");
        record.unsettled = true;
    };
    bench.deployment().change(switch).unwrap();
    write(bench.own_file(&old, "late.txt"), "last words").unwrap();

    assert!(bench.deployment().ready().is_none());
    assert_eq!(read_to_string(bench.own_file(&bench.prepare().await, "late.txt")).unwrap(), "last words");
    assert_eq!(bench.deployment().ready().unwrap().version, "2.0.0");
}

#[tokio::test]
async fn a_damaged_record_never_turns_into_an_upgrade() {
    let bench = Bench::new(yard_packages::Registry::Npm);
    yard_os::fs::write(&bench.data().join("versions.json"), b"{").unwrap();
    let error = bench.deployment().prepare(&bench.installer()).await.unwrap_err();
    assert_says(&error.to_string(), "versions.json is damaged");
    assert!(bench.registry.take_requests().is_empty());
}
