//! Invariants that every parser must keep for any input. The fuzz target checks them too.

use std::collections::BTreeMap;
use std::fs;

use yard_config::edit::Draft;
use yard_config::{Entry, Package, Period, Registry, ServerFile, Source, Template, load_dotenv};

pub fn check(text: &str) {
    check_template(text);
    check_values(text);
    check_dotenv(text);
    check_server_file(text);
}

/// The text as a Windows editor would save it, unless it already has a BOM or CRs.
fn from_windows(text: &str) -> Option<String> {
    (!text.contains(['\r', '\u{feff}'])).then(|| format!("\u{feff}{}", text.replace('\n', "\r\n")))
}

fn check_template(text: &str) {
    if let Ok(template) = Template::parse_with_home(text) {
        let only_its_own = |name: &str| template.variables().any(|known| known == name).then(String::new);
        assert!(template.expand(&only_its_own).is_ok());
        let mut entry = Entry::new(Source::Command(Template::parse("a").unwrap()));
        entry.args.push(template);
        assert_eq!(Entry::parse(&entry.to_yaml()), Ok(entry));
    }
    if !text.contains('\0') {
        let literal = Template::parse_with_home(&Template::escape_home(&Template::escape(text))).unwrap();
        assert_eq!(literal.expand(&|_| None).as_deref(), Ok(text));
    }
}

fn check_values(text: &str) {
    if let Ok(period) = text.parse::<Period>() {
        assert_eq!(period.to_string().parse::<Period>().ok(), Some(period));
    }
    for package in [Registry::Npm, Registry::Pypi].into_iter().flat_map(|it| Package::from_spec(it, text)) {
        for part in package.version.iter().chain([&package.name]) {
            assert!(!part.starts_with(['-', '.', '/']) && !part.contains([':', ' ', '\n']), "{part}");
        }
    }
}

fn check_dotenv(text: &str) {
    let read = |text: &str| -> Option<BTreeMap<String, String>> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(".env"), text).unwrap();
        load_dotenv(&folder.path().join("mcpyard.yaml")).ok()
    };
    let variables = read(text);
    from_windows(text).into_iter().for_each(|saved| assert_eq!(read(&saved), variables));
}

fn check_server_file(text: &str) {
    let Ok(file) = ServerFile::parse(text) else { return };
    from_windows(text)
        .into_iter()
        .for_each(|saved| assert_eq!(ServerFile::parse(&saved).as_ref(), Ok(&file)));
    let stored = tempfile::NamedTempFile::new().unwrap();
    fs::write(&stored, text).unwrap();
    let mut draft = Draft::open(stored.path()).unwrap();
    // An edit may be refused, and must not panic.
    _ = draft.add_text("added", "command: x");
    for (name, entry) in &file.servers {
        assert_eq!(Entry::parse(&entry.to_yaml()).as_ref(), Ok(entry));
        _ = draft.entry_text(name);
        _ = draft.replace(name, &Entry::parse("url: http://127.0.0.1/").unwrap());
        assert_eq!(draft.remove(name).is_ok(), !draft.parsed().servers.contains_key(name));
    }
}
