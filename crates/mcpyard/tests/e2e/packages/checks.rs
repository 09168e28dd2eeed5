use yard_test_registry::Mode;
use yard_testkit::{assert_mentions, json, wait_until};

use super::Stage;

super::on_both_registries!(
    outdated_asks_once_for_each_package_and_offers_only_a_step_forward,
    a_release_that_is_passed_over_is_named_with_the_reason
);

fn outdated_asks_once_for_each_package_and_offers_only_a_step_forward(stage: Stage) {
    stage.servers(json!({"notes": stage.entry(json!({})), "twin": stage.entry(json!({}))}));
    stage.ok(&["tools", "notes"]);
    stage.ok(&["tools", "twin"]);
    stage.registry.take_requests();
    assert_mentions(stage.ok(&["outdated"]), &["notes", "twin", "up to date"]);
    assert_eq!(stage.registry.take_requests().len(), 1);

    let preview = stage.pick("3.0.0-rc.1", "3.0.0rc1");
    ["1.9.0", "1.10.0"].into_iter().for_each(|version| stage.publish(version));
    stage.registry.publish(stage.release("2.0.0").yanked());
    stage.registry.publish(if stage.is_npm {
        stage.release(preview).yanked()
    } else {
        stage.release(preview)
    });
    assert_mentions(stage.ok(&["outdated"]), &["notes", "twin", "1.0.0", "1.10.0", "update available"]);

    stage.ok(&["update", "notes", "--to", preview]);
    assert_mentions(stage.ok(&["outdated", "notes"]), &["up to date"]);
    assert_mentions(stage.ok(&["update", "notes"]), &["already at", preview]);

    stage.registry.set_mode(Mode::Down);
    for command in ["outdated", "update"] {
        assert_mentions(stage.error(&[command]), &["cannot look up notes"]);
    }
    assert_eq!((stage.version(), stage.server("notes")["error"].take()), (json!(preview), json!(null)));
}

fn a_release_that_is_passed_over_is_named_with_the_reason(stage: Stage) {
    stage.version();
    stage.publish("2.0.0");
    stage.registry.publish(stage.release("3.0.0").deprecated().source_only());
    let why = ["3.0.0 was passed over", stage.pick("deprecated", "allowScripts: true")];
    assert_mentions(stage.ok(&["update", "notes"]), &["1.0.0 -> 2.0.0", why[0], why[1]]);
    for command in ["outdated", "update"] {
        assert_mentions(stage.ok(&[command]), &why);
    }
    assert_mentions(&stage.package()["passedOver"], &why);
}

#[test]
fn the_hub_checks_at_its_period_and_installs_nothing() {
    let stage = Stage::pypi();
    let check_every = |period: &str| {
        stage.configure(
            json!({"servers": {"notes": stage.entry(json!({}))}, "updates": {"checkEvery": period}}),
        );
    };
    check_every("never");
    stage.version();
    stage.publish("2.0.0");
    for period in ["never", "36000d"] {
        check_every(period);
        stage.ok(&["stop"]);
        stage.registry.take_requests();
        stage.version();
        assert_eq!(
            (stage.package()["latest"].take(), stage.registry.take_requests().len()),
            (json!("1.0.0"), 0)
        );
    }
    check_every("1s");
    for version in ["2.0.0", "3.0.0"] {
        stage.publish(version);
        wait_until("the check finds it", || stage.package()["latest"] == version);
    }
    assert_eq!(stage.versions_on_disk(), ["1.0.0"]);
}
