//! Keeps docs/cli.md the same as `--help`.

use clap::CommandFactory;

const HEAD: &str = "# Commands\n\nThis page is generated from `mcpyard --help`. \
    After changing a command, run `UPDATE=1 scripts/test cli::reference`.\n";

fn describe(command: &mut clap::Command, page: &mut String) {
    let help = command.render_help().to_string();
    let is_root = command.get_name() == "mcpyard";
    // Every command takes the locations, so they stand once.
    let blocks = help.trim_end().split("\n\n").filter(|block| is_root || !block.starts_with("Locations:"));
    let text = blocks.collect::<Vec<_>>().join("\n\n");
    let lines: Vec<_> = text.lines().map(str::trim_end).collect();
    let title = command.get_bin_name().unwrap_or("mcpyard");
    page.push_str(&format!("\n## {title}\n\n```text\n{}\n```\n", lines.join("\n")));
    for inner in command.get_subcommands_mut().filter(|it| !it.is_hide_set() && it.get_name() != "help") {
        describe(inner, page);
    }
}

#[test]
fn the_reference_is_current() {
    let without_value =
        |flag: clap::Arg| if flag.get_env().is_some() { flag.hide_env_values(true) } else { flag };
    let (mut command, mut page) = (super::Cli::command(), HEAD.to_owned());
    command.build();
    let mut command = command.mut_subcommands(|inner| inner.mut_args(without_value));
    describe(&mut command, &mut page);
    let path = yard_testkit::third_party::repository().join("docs/cli.md");
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|committed| committed == page);
    assert!(is_current, "docs/cli.md is out of date. Run `UPDATE=1 scripts/test cli::reference`");
}
