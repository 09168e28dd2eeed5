use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::NamedTempFile;
use yard_config::edit::Draft;
use yard_config::{Entry, Error, ServerFile};

use crate::EVERY_KEY;

fn file_with(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

fn edited(text: &str, edit: impl FnOnce(&mut Draft) -> Result<(), Error>) -> String {
    let file = file_with(text);
    let mut draft = Draft::open(file.path()).unwrap();
    edit(&mut draft).unwrap_or_else(|error| panic!("{error}\n{text}"));
    draft.save().unwrap();
    fs::read_to_string(&file).unwrap()
}

fn add_new(draft: &mut Draft) -> Result<(), Error> {
    draft.add_text("new", "command: x")
}

#[test]
fn adding_and_then_removing_gives_the_same_bytes() {
    let texts = [
        EVERY_KEY.into(),
        format!("\u{feff}{}", EVERY_KEY.replace('\n', "\r\n")),
        "servers:\n    a:\n        command: a\n        args:\n        - |\n          # text\n...\n".into(),
        "servers: # none yet\n  # a: { command: a }\nupdates:\n".into(),
        "{\n  \"servers\": {\n    \"a\": { \"command\": \"a\" }\n  }\n}\n".to_owned(),
    ];
    for text in texts {
        let added = edited(&text, add_new);
        assert!(ServerFile::parse(&added).unwrap().servers.contains_key("new"));
        assert_eq!(added.contains('\r'), !added.replace("\r\n", "").contains('\n'), "{added:?}");
        assert_eq!(edited(&added, |draft| draft.remove("new")), text);
    }
}

#[test]
fn the_first_server_goes_into_any_empty_file() {
    let new = "  new:\n    command: x\n";
    let cases = [
        ("", format!("servers:\n{new}")),
        ("# mine", format!("# mine\nservers:\n{new}")),
        ("servers:", format!("servers:\n{new}")),
        ("servers: {} # none\nhttp:\n", format!("servers: # none\n{new}http:\n")),
        ("servers: []\n", format!("servers:\n{new}")),
        ("http:", format!("http:\nservers:\n{new}")),
    ];
    for (before, after) in cases {
        assert_eq!(edited(before, add_new), after);
    }
}

#[test]
fn removing_takes_only_the_entrys_own_lines() {
    let (start, end) = (EVERY_KEY.find("  memory:").unwrap(), EVERY_KEY.find("\n  # Files").unwrap());
    assert_eq!(
        edited(EVERY_KEY, |draft| draft.remove("memory")),
        [&EVERY_KEY[..start], &EVERY_KEY[end..]].concat()
    );
}

#[test]
fn an_entrys_text_is_read_and_replaced_with_its_comments() {
    let after = edited(EVERY_KEY, |draft| {
        let text = draft.entry_text("files").unwrap();
        assert!(
            text.starts_with("title: Café files\ncommand:") && text.contains("\n# The token is in .env.\n")
        );
        draft.replace_text("files", &text.replace("2h", "3h").replace('\n', "\r\n"))
    });
    assert_eq!(after, EVERY_KEY.replace("callTimeout: 2h", "callTimeout: 3h"));
}

#[test]
fn replacing_an_entry_touches_only_the_settings_that_differ() {
    let after = edited(EVERY_KEY, |draft| {
        let mut entry = draft.parsed().servers["files"].clone();
        entry.idle_timeout = Some("5m".parse().unwrap());
        entry.env.remove("DEBUG");
        entry.roots = false;
        draft.replace("files", &entry)
    });
    let expected = EVERY_KEY
        .replace("never #", "\"5m\" #")
        .replace(", DEBUG: true", "")
        .replace("    roots: true\n", "");
    assert_eq!(after, expected);
}

#[test]
fn any_entry_can_replace_any_other() {
    let servers = ServerFile::parse(EVERY_KEY).unwrap().servers;
    for (name, entry) in servers.keys().flat_map(|name| servers.values().map(move |entry| (name, entry))) {
        let after = edited(EVERY_KEY, |draft| draft.replace(name, entry));
        assert_eq!(&ServerFile::parse(&after).unwrap().servers[name], entry);
    }
}

#[test]
fn an_edit_that_would_reach_another_entry_is_refused() {
    let file = file_with("servers:\n  a: &shared\n    command: a\n  b: *shared\n");
    let mut draft = Draft::open(file.path()).unwrap();
    let other = Entry::parse("command: other").unwrap();
    assert!(draft.remove("a").unwrap_err().to_string().contains("anchor"));
    assert!(draft.replace("a", &other).is_err());
    assert!(draft.add("B", &other).unwrap_err().to_string().contains("exists"));
    draft.replace("b", &other).unwrap();
    assert_eq!(draft.parsed().servers["a"].to_yaml(), "command: a\n");
}

#[test]
fn a_concurrent_edit_is_never_overwritten() {
    let file = file_with(EVERY_KEY);
    let mut draft = Draft::open(file.path()).unwrap();
    add_new(&mut draft).unwrap();
    fs::write(&file, "# theirs\n").unwrap();
    assert!(draft.save().unwrap_err().is_conflict());
    assert!(Draft::open_at(file.path(), &draft.revision()).is_err_and(|error| error.is_conflict()));
    assert_eq!(fs::read_to_string(&file).unwrap(), "# theirs\n");
}

#[test]
fn links_and_modes_are_kept_and_a_read_only_file_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let (link, target) = (folder.path().join("link.yaml"), folder.path().join("dotfiles/real.yaml"));
    symlink("dotfiles/real.yaml", &link).unwrap();
    let add =
        |name| Draft::open(&link).and_then(|mut draft| draft.add_text(name, "command: x").and(draft.save()));
    add("first").unwrap();
    fs::set_permissions(&target, Permissions::from_mode(0o640)).unwrap();
    add("second").unwrap();
    assert!(link.is_symlink());
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    fs::set_permissions(&target, Permissions::from_mode(0o444)).unwrap();
    assert!(Draft::open(&link).unwrap().read_only().unwrap().contains("real.yaml"));
    assert!(add("third").is_err());
    assert_eq!(ServerFile::load(&target).unwrap().servers.len(), 2);
}

fn with_entry(text: &str, change: impl Fn(&mut serde_json::Value)) -> Result<String, String> {
    let file = file_with(text);
    let mut draft = Draft::open(file.path()).unwrap();
    let mut keys = draft.parsed().servers["a"].to_json();
    change(&mut keys);
    let replaced = draft.replace("a", &Entry::parse(&keys.to_string()).unwrap());
    replaced.and_then(|()| draft.save()).map_err(|error| error.to_string())?;
    Ok(fs::read_to_string(file).unwrap())
}

#[test]
fn a_changed_list_keeps_its_other_items_with_their_comments() {
    let block = "servers:\n  a:\n    command: x\n    args: # all\n      # first\n      - one # 1\n      - 'two' # 2\n      - three";
    let flow =
        "servers:\n  a:\n    command: x\n    args: [\n      one, # 1\n      'two', # 2\n      three\n    ]\n";
    let cases = [
        (block, "one 2nd three", block.replace("'two'", "\"2nd\"")),
        (block, "one three", block.replace("      - 'two' # 2\n", "")),
        (
            block,
            "zero one two three four",
            block.replace("- one", "- zero\n      - one") + "\n      - four\n",
        ),
        (block, "TWO three", block.replace("      - one # 1\n", "").replace("'two'", "TWO")),
        (
            block,
            "two one three",
            block.replace("- one # 1\n      - 'two' # 2", "- 'two' # 2\n      - one # 1"),
        ),
        (flow, "one 2nd three", flow.replace("'two'", "\"2nd\"")),
        (flow, "one two", flow.replace("three", "")),
        (flow, "two three four", flow.replace("one, ", "").replace("three", "three, \"four\"")),
    ];
    for (before, args, after) in cases {
        for ending in ["\n", "\r\n"] {
            let edited =
                with_entry(&before.replace('\n', ending), |it| it["args"] = args.split(' ').collect());
            assert_eq!(edited, Ok(after.replace('\n', ending)), "{args}");
        }
    }
}

#[test]
fn an_edit_keeps_an_entrys_merge_and_comments_or_is_refused() {
    let common =
        "x-env: &env { A: one }\nx-common: &common\n  command: x\n  env: *env\n  title: T\nservers:\n";
    let merged = format!("{common}  a:\n    <<: *common # shared\n    # mine\n    args: [y]\n");
    let add = |it: &mut serde_json::Value| it["env"]["B"] = "two".into();
    assert_eq!(with_entry(&merged, add), Ok(format!("{merged}    env: {{ A: one, B: two }}\n")));
    assert_eq!(with_entry(&merged, |it| it["title"] = ().into()), Ok(format!("{merged}    title: null\n")));

    let aliased = format!("{common}  a:\n    command: x\n    env: *env # shared\n");
    assert_eq!(with_entry(&aliased, add), Ok(aliased.replace("*env #", "{ <<: *env, \"B\": \"two\" } #")));
    let inner = format!("{common}  a:\n    command: x\n    env:\n      <<: *env\n      B: two\n");
    let refusal = with_entry(&inner, |it| it["env"] = serde_json::json!({"B": "two"})).unwrap_err();
    assert!(refusal.contains("`<<`"), "{refusal}");
}
