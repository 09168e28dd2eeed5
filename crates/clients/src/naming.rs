//! Makes names for servers and variables.

/// Returns `first` if it is not taken, or else `first` with the lowest free suffix from 2 up.
pub(crate) fn unique_name(first: &str, separator: char, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (first.to_owned(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{first}{separator}{number}");
    }
    name
}

/// Turns `--api-key` into `API_KEY`.
pub(crate) fn upper_snake_case(name: &str) -> String {
    let words = name.split(|ch: char| !ch.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_uppercase()
}
