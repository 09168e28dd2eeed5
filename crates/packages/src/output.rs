//! An installer's output, made fit for an error message.

use yard_os::secrets::{MASK, mask};

use crate::environment::Environment;

/// Lower than the usual minimum: a registry password may be short, and installers print few ordinary words.
const MIN_SECRET_BYTES: usize = 4;
const SHOWN_LINES: usize = 14;
const SHOWN_LINE_LENGTH: usize = 600;

/// An installer's last lines, without noise, control characters or credentials.
pub(crate) fn presentable(output: &str, env: &Environment, secrets: &[String]) -> String {
    let named = env.iter().flat_map(|(name, value)| secrets_in(name, value));
    let output = mask(output, named.chain(secrets.iter().cloned()), MIN_SECRET_BYTES);
    let lines: Vec<String> = output
        .lines()
        .map(|line| line.trim_start_matches("npm error").trim_start_matches("npm ERR!").trim())
        .filter(|line| {
            !["npm warn", "npm notice", "at ", "A complete log"].iter().any(|noise| line.starts_with(noise))
        })
        .filter(|line| !line.is_empty())
        .map(|line| line.split(' ').map(mask_url).collect::<Vec<_>>().join(" "))
        .map(|line| line.chars().filter(|letter| !letter.is_control()).take(SHOWN_LINE_LENGTH).collect())
        .collect();
    // Keep the first and the last lines: npm names the cause first, and a failed script's output follows.
    let skipped = SHOWN_LINES / 4..lines.len().saturating_sub(SHOWN_LINES - SHOWN_LINES / 4);
    let shown = lines.into_iter().enumerate().filter(|(index, _)| !skipped.contains(index));
    shown.map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let name = name.to_ascii_lowercase();
    if ["token", "password", "_auth", "_key"].iter().any(|word| name.contains(word)) {
        return vec![value.to_owned()];
    }
    let urls = value.split_whitespace().filter_map(|word| url::Url::parse(word).ok());
    urls.map(|url| url.password().unwrap_or(url.username()).to_owned()).collect()
}

/// Masks the user, password and query of a URL, which may come from a settings file that we never read.
fn mask_url(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.into() };
    let (rest, query) =
        rest.split_once('?').map_or((rest, String::new()), |(rest, _)| (rest, format!("?{MASK}")));
    match rest[..rest.find('/').unwrap_or(rest.len())].rfind('@') {
        Some(at) => format!("{scheme}://{MASK}{}{query}", &rest[at..]),
        None => format!("{scheme}://{rest}{query}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_loses_its_credentials_and_control_characters() {
        let env = Environment::from([("NPM_TOKEN".into(), "tok-123".into())]);
        let output = "npm error GET https://me:p@ss@example.com/@a/b?sig=1 \x1b[2J\nnpm warn x\nsent tok-123";
        assert_eq!(
            presentable(output, &env, &[]),
            "GET https://[secret]@example.com/@a/b?[secret] [2J\nsent [secret]"
        );
    }
}
