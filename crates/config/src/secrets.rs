//! Tells credentials from settings. A value is a credential by its name or shape, plainly a setting, or unknown.

/// Whether a variable, header or option of this name usually holds a credential.
pub fn looks_secret(name: &str) -> bool {
    const SUBSTRINGS: &str = "secret password passwd phrase mnemonic credential authorization cookie webhook";
    const WORDS: &str = "auth pat pw pin dsn jwt bearer sig signature keys";
    const ENDINGS: &str = "key token pass pwd";
    // A name that ends in one of these says where or how a credential is kept, as `TOKEN_FILE` does.
    const NON_SECRET_SUFFIXES: &str = "file path dir sock type mode method enabled";
    const NON_SECRET_KEY_KINDS: &str = "project space issue partition sort";

    let words = words_of(name);
    let has_part = words.iter().any(|word| SUBSTRINGS.split(' ').any(|part| word.contains(part)));
    let is_exempt = match &words[..] {
        [.., kind, last] if last == "key" => is_listed(NON_SECRET_KEY_KINDS, kind) && !has_part,
        [.., last] => is_listed(NON_SECRET_SUFFIXES, last),
        [] => true,
    };
    let is_secret_word = |word: &String| {
        is_listed(WORDS, word)
            || (ENDINGS.split(' ').any(|ending| word.ends_with(ending)) && !is_listed("bypass compass", word))
    };
    !is_exempt && !is_listed("PWD OLDPWD", name) && (has_part || words.iter().any(is_secret_word))
}

/// Whether the value is a credential by its name or by its shape.
pub fn is_credential(name: &str, value: &str) -> bool {
    (looks_secret(name) && !is_boolean(value)) || holds_secret(value)
}

/// Whether the value is plainly no secret: a switch, a small number, a path, a bare URL, or a well-known setting.
pub fn is_plain_setting(name: &str, value: &str) -> bool {
    const SETTINGS: &str = "mode level region host hostname port env environment format timeout ms seconds \
        size limit lang language locale tz timezone transport profile model version debug encoding type \
        method accept toolsets tools path dir file";
    let has_only = |others: &str| value.chars().all(|it| it.is_alphanumeric() || others.contains(it));
    let is_number = value.len() <= 5 && value.chars().all(|it| it.is_ascii_digit() || it == '.');
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
        && has_only("/._-~: @")
        && !value.split('/').any(has_token);
    let is_address = web_path(value).is_some() && has_only("/._-:");
    let is_setting =
        words_of(name).last().is_some_and(|last| is_listed(SETTINGS, last)) && has_only("/._-:,;* ");
    !is_credential(name, value) && (is_boolean(value) || is_number || is_path || is_address || is_setting)
}

/// Whether the text has the shape of a credential, whatever its name.
pub fn holds_secret(text: &str) -> bool {
    has_userinfo(text)
        || has_named_secret(text)
        || is_mnemonic(text)
        || (!text.starts_with('/') && has_token(text))
        || web_path(text).is_some_and(|path| path.split(['/', '?', '&', '=', '#']).any(is_random))
}

fn words_of(name: &str) -> Vec<String> {
    let words = name.split(|ch: char| !ch.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.map(str::to_ascii_lowercase).collect()
}

fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_boolean(value: &str) -> bool {
    value.is_empty() || is_listed("true false yes no on off 0 1", &value.to_ascii_lowercase())
}

fn is_word_char(ch: char) -> bool {
    ch.is_ascii_alphanumeric() || "_-.".contains(ch)
}

/// What follows the host of an HTTP or WebSocket address.
fn web_path(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once("://")?;
    let is_web = ["http", "https", "ws", "wss"].iter().any(|known| scheme.ends_with(known));
    is_web.then(|| rest.split_once(['/', '?']).map_or("", |(_, path)| path))
}

/// `scheme://user@host`, Oracle's `user/password@host`, or Go's `user:password@tcp(host)`.
fn has_userinfo(text: &str) -> bool {
    let Some((before, host)) = text.rsplit_once('@') else { return false };
    if let Some((_, rest)) = before.split_once("://") {
        // A password may have a slash that nobody escaped.
        return rest.split_once('/').is_none_or(|(authority, _)| {
            let port = authority.rsplit_once(':').map(|(_, port)| port);
            authority.contains('@') || port.is_some_and(|port| port.parse::<u16>().is_err())
        });
    }
    let Some((user, password)) = before.split_once([':', '/']) else { return false };
    let user = user.rsplit(['=', ' ']).next().unwrap_or_default();
    // `scope/name@1.2` looks like `user/password@host`.
    let is_version = is_listed("latest next main master", host)
        || (host.trim_start_matches(['v', '^', '~']).starts_with(char::is_numeric)
            && !host.contains([':', '/'])
            && host.matches('.').count() < 3);
    user.contains(char::is_alphanumeric)
        && user.chars().all(is_word_char)
        && !password.is_empty()
        && !is_version
}

/// `Password=…` or `"apiKey": …` within a longer text.
fn has_named_secret(text: &str) -> bool {
    text.match_indices(['=', ':']).any(|(at, _)| {
        let name = text[..at].trim_end_matches(['"', '\'']).rsplit(|it| !is_word_char(it)).next();
        let value = text[at + 1..].trim_matches([' ', '"', '\'']);
        name.is_some_and(|name| looks_secret(name) || name == "PWD") && !is_boolean(value)
    })
}

/// Whether the text looks like a crypto wallet's recovery phrase.
fn is_mnemonic(text: &str) -> bool {
    let is_word =
        |word: &str| (3..=8).contains(&word.len()) && word.bytes().all(|it| it.is_ascii_lowercase());
    text.split_whitespace().all(is_word) && (12..=25).contains(&text.split_whitespace().count())
}

fn has_token(text: &str) -> bool {
    const PREFIXES: &str =
        "ghp_ gho_ ghs_ github_pat_ glpat- sk- sk_ rk_ xoxb- xoxp- xapp- AKIA AIza eyJ hf_ ntn_";
    let is_mixed = |part: &str| part.contains(char::is_numeric) && part.contains(char::is_alphabetic);
    text.split(|ch: char| !ch.is_ascii_alphanumeric() && !"_-".contains(ch)).any(|word| {
        let is_uuid = word.len() == 36 && word.chars().all(|it| it.is_ascii_hexdigit() || it == '-');
        is_uuid
            || (word.len() >= 16 && PREFIXES.split(' ').any(|prefix| word.starts_with(prefix)))
            || word.split(['-', '_']).any(|part| part.len() >= 20 && is_mixed(part))
    })
}

/// Whether a URL segment looks random, rather than made of words and small numbers.
fn is_random(segment: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|it: char| it.is_ascii_digit());
        let humps = || letters.split(|it: char| it.is_ascii_uppercase()).skip(1);
        let has_one_case =
            (letters.len() <= 8 && humps().all(str::is_empty)) || humps().all(|it| it.len() >= 2);
        let is_pronounceable =
            letters.to_ascii_lowercase().split(['a', 'e', 'i', 'o', 'u', 'y']).all(|it| it.len() <= 5);
        let has_letters_only = letters.bytes().all(|it| it.is_ascii_alphabetic());
        part.len() <= 3
            || (part.len() - letters.len() <= 4
                && letters.len() < 20
                && has_letters_only
                && has_one_case
                && is_pronounceable)
    };
    segment.len() >= 8 && !segment.split(|it: char| !it.is_ascii_alphanumeric()).all(is_word)
}
