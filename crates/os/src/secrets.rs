//! Masks known secrets in text that is logged or shown.

/// What is shown in place of a secret.
pub const MASK: &str = "[secret]";
/// The usual minimum length of a secret. Masking shorter values would blot out ordinary words.
pub const MIN_SECRET_BYTES: usize = 6;

/// Replaces each occurrence of a secret that has at least `min_bytes`. Overlapping occurrences share one mask,
/// so that no part of either shows.
pub fn mask(text: &str, secrets: impl IntoIterator<Item = impl AsRef<str>>, min_bytes: usize) -> String {
    let mut spans = Vec::new();
    for secret in secrets {
        let (secret, mut from) = (secret.as_ref(), 0);
        if secret.len() < min_bytes.max(1) {
            continue;
        }
        while let Some(start) = text[from..].find(secret).map(|offset| from + offset) {
            spans.push((start, start + secret.len()));
            from = text.ceil_char_boundary(start + 1);
        }
    }
    spans.sort_unstable();
    let (mut masked, mut done) = (String::new(), 0);
    for (start, end) in spans {
        if start >= done {
            masked.extend([&text[done..start], MASK]);
        }
        done = done.max(end);
    }
    masked + &text[done..]
}

#[test]
fn no_part_of_a_secret_is_left() {
    let secrets = ["abcdef", "abcdefgh", "ghijkl", "äöäöäö", "short", ""];
    for (text, masked) in [
        ("1 abcdef 2 abcdefgh", "1 [secret] 2 [secret]"),
        ("abcdefghijkl.", "[secret]."),
        ("äöäöäöäö", "[secret]"),
        ("short", "short"),
    ] {
        assert_eq!(mask(text, secrets, MIN_SECRET_BYTES), masked);
    }
}
