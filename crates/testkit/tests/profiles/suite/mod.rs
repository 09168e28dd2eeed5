//! One test for each profile, and one for each control.

#![allow(clippy::print_stdout, clippy::print_stderr, reason = "this is the suite's report")]

mod claims;
mod controls;
mod install;
mod profile;
mod sandbox;
mod server;
mod site;
mod tripwires;
mod world;

use libtest_mimic::Trial;
use yard_testkit::namespace::{KillOnDrop, offline_as};

use self::install::Install;
use self::profile::Profile;
use self::world::World;

pub fn trials() -> Vec<Trial> {
    let profiles = profile::names().into_iter().map(|name| {
        Trial::test(name.clone(), move || {
            test_profile(&name);
            Ok(())
        })
    });
    let controls = controls::ALL.iter().map(|control| {
        Trial::test(control.name(), || {
            control.run();
            Ok(())
        })
    });
    let mut trials: Vec<_> = profiles.chain(controls).map(|it| it.with_ignored_flag(true)).collect();
    // The test runner takes one filter, and the script takes several names.
    let wanted = std::env::var("PROFILE_NAMES").unwrap_or_default();
    let is_named = |trial: &Trial, name: &str| {
        trial.name() == name || trial.name().split_once('/').is_some_and(|it| it.0 == name || it.1 == name)
    };
    for name in wanted.split_whitespace() {
        assert!(trials.iter().any(|trial| is_named(trial, name)), "no profile is named {name}");
    }
    if wanted.is_empty() {
        trials.push(Trial::test("each_test_block_is_valid", || {
            profile::names().iter().for_each(|name| drop(Profile::load(name)));
            Ok(())
        }));
    } else {
        trials.retain(|trial| wanted.split_whitespace().any(|name| is_named(trial, name)));
    }
    trials
}

fn test_profile(name: &str) {
    let profile = Profile::load(name);
    in_each_world(name, &profile, |world| match claims::check(world) {
        Ok(shown) => println!("{name} {}: {shown}", world.install.version),
        Err(why) => panic!("{name} {}: {why}", world.install.version),
    });
}

/// Installs each checked version, and then runs `body` on each of them with no network.
fn in_each_world(test_name: &str, profile: &Profile, body: impl Fn(&World)) {
    let installs: Vec<_> = profile.checked.iter().map(|version| Install::new(profile, version)).collect();
    if profile.test.postgres.is_some() {
        yard_testkit::postgres::programs();
    }
    let output = offline_as(test_name, || {
        let _leftovers = KillOnDrop;
        site::serve(&profile.test);
        installs.iter().for_each(|install| body(&World::new(profile, install)));
    });
    output.lines().filter(|line| line.starts_with(test_name)).for_each(|line| println!("{line}"));
}
