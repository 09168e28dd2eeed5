//! Masks times and random ids.

const ALWAYS: [&str; 2] = ["#-#-#T#:#:#", "%-*-*-*-%"];

/// In a pattern, `#` stands for a number, with any fraction, `%` for six or more hex digits, and `*` for a
/// run of letters and digits. Every other character stands for itself. A match is replaced by its pattern.
pub fn normalize(text: &str, patterns: &[&str]) -> String {
    patterns.iter().chain(&ALWAYS).fold(text.into(), |text, pattern| mask(&text, pattern))
}

fn mask(mut text: &str, pattern: &str) -> String {
    let mut masked = String::new();
    while let Some(first) = text.chars().next() {
        if let Some(rest) = strip_match(text, pattern) {
            masked.push_str(pattern);
            text = rest;
        } else {
            masked.push(first);
            text = &text[first.len_utf8()..];
        }
    }
    masked
}

fn strip_match<'a>(text: &'a str, pattern: &str) -> Option<&'a str> {
    let digits = |text| strip_run(text, 1, char::is_ascii_digit);
    pattern.chars().try_fold(text, |text, symbol| match symbol {
        '#' => digits(text).map(|rest| rest.strip_prefix('.').and_then(digits).unwrap_or(rest)),
        '%' => strip_run(text, 6, char::is_ascii_hexdigit),
        '*' => strip_run(text, 1, char::is_ascii_alphanumeric),
        literal => text.strip_prefix(literal),
    })
}

fn strip_run(text: &str, shortest: usize, belongs: fn(&char) -> bool) -> Option<&str> {
    let rest = text.trim_start_matches(|it| belongs(&it));
    (text.len() - rest.len() >= shortest).then_some(rest)
}

#[test]
fn only_what_a_pattern_matches_is_masked() {
    let text = "3 rows in 0.25s at 2027-01-08T14:06:00.123Z, commit 9fad4ad, commit bad. Took 7s.";
    assert_eq!(
        normalize(text, &["#s", "commit %"]),
        "3 rows in #s at #-#-#T#:#:#Z, commit %, commit bad. Took #s."
    );
}
