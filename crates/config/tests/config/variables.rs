use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use yard_config::edit::{remove_variables, set_variables};
use yard_config::{Entry, Source, Template, dotenv_path, load_dotenv};

fn expand(written: &str) -> Result<String, String> {
    let values = [("HOME", "/home/u"), ("A", "${B}"), ("EMPTY", "")];
    let lookup =
        |name: &str| values.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string());
    Template::parse_with_home(written).unwrap().expand(&lookup).map_err(|missing| missing.variable)
}

#[test]
fn variables_defaults_and_the_home_folder_expand() {
    let cases = [
        ("x${A}y", "x${B}y"),
        ("${EMPTY}", ""),
        ("${EMPTY:-a:b}", "a:b"),
        ("${B:-${C:-~/c}}/d", "/home/u/c/d"),
        ("$${A} $A $$ }", "${A} $A $$ }"),
        ("~", "/home/u"),
        ("~other/a~/", "~other/a~/"),
        ("$~/a", "~/a"),
    ];
    for (written, expanded) in cases {
        assert_eq!(expand(written).as_deref(), Ok(expanded));
    }
    assert_eq!(expand("${B:-${C}}"), Err("C".into()));
    let template = Template::parse_with_home("~/${B:-${C}}hunter2").unwrap();
    assert_eq!(template.variables().collect::<Vec<_>>(), ["HOME", "B", "C"]);
    assert!(!format!("{template:?}").contains("hunter2"));
}

fn read_dotenv(text: &str) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(".env"), text).unwrap();
    let variables = load_dotenv(&folder.path().join("mcpyard.yaml")).map_err(|error| error.to_string())?;
    Ok(variables.into_values().collect())
}

#[test]
fn dotenv_values_are_taken_as_written() {
    let text = "\u{feff}A=pa$PATH#1\r\n\r\n# note\r\nexport B = two words # note\r\nC='${x} \\n'\r\n\
                D=\"1\\n\r\n\\\"2\" # note\r\nE=\r\nF=C:\\new";
    assert_eq!(read_dotenv(text).unwrap(), ["pa$PATH#1", "two words", "${x} \\n", "1\n\n\"2", "", "C:\\new"]);
}

#[test]
fn an_unclear_dotenv_line_is_named_but_not_shown() {
    for line in ["hunter2", "A='hunter2", "A=\"a\"hunter2", "A=${hunter2}", "A=\"${hunter2}\""] {
        let message = read_dotenv(&format!("OK=1\n{line}\n")).unwrap_err();
        assert!(message.contains(".env, line 2: ") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn lines_that_end_in_cr_alone_are_not_read_as_one_value() {
    assert!(read_dotenv("A=1\rB=2\r").unwrap_err().contains("line ends"));
}

#[test]
fn setting_variables_keeps_other_lines_and_makes_the_file_private() {
    let folder = tempfile::tempdir().unwrap();
    let server_file = folder.path().join("mcpyard.yaml");
    let path = dotenv_path(&server_file);
    fs::write(&path, "# mine\r\nA=old\r\nB=kept").unwrap();
    set_variables(&server_file, &[("A".into(), "new".into())].into()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "# mine\r\nB=kept\r\nA='new'\r\n");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    remove_variables(&server_file, &["A".into()]).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "# mine\r\nB=kept\r\n");
}

proptest! {
    #![proptest_config(Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_survives_being_written_and_read(text in "[$${}~/:#'\"\\\\` \n\r\ta=é\u{7f}\u{85}\u{2028}-]{0,12}") {
        let written = Template::escape_home(&Template::escape(&text));
        prop_assert_eq!(expand(&written), Ok(text.clone()));

        let mut entry = Entry::new(Source::Command(Template::parse("a").unwrap()));
        entry.args.push(Template::parse_with_home(&written).unwrap());
        prop_assert_eq!(Entry::parse(&entry.to_yaml()), Ok(entry));

        let folder = tempfile::tempdir().unwrap();
        let server_file = folder.path().join("mcpyard.yaml");
        let variables = BTreeMap::from([("A".to_owned(), text)]);
        set_variables(&server_file, &variables).unwrap();
        prop_assert_eq!(load_dotenv(&server_file), Ok(variables));
    }
}

#[test]
fn the_lines_of_a_form_are_read_as_in_dotenv_and_written_back_unchanged() {
    let read = yard_config::parse_env_lines("export A=\"x y\" # note\nB='${C}'\nD=${E}").unwrap();
    assert_eq!(Vec::from_iter(read.iter().map(|(_, value)| value)), ["x y", "$${C}", "${E}"]);
    for template in ["plain", " padded ", "\"quoted\"", "a #b", "two\nlines\\n ${X} $${Y}", "'", ""] {
        let line = yard_config::env_line("A", template);
        assert_eq!(yard_config::parse_env_lines(&line).unwrap(), [("A".into(), template.into())]);
    }
}
