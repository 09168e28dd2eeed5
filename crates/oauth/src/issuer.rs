//! Comparing the names of authorization servers.

/// The placeholder for the tenant in Entra's multi-tenant metadata.
const ANY_TENANT: &str = "{tenantid}";

/// Whether metadata that names the issuer `named` is that of the `expected` one.
pub(crate) fn is_same(named: &str, expected: &str) -> bool {
    matches_pattern(named.trim_end_matches('/'), expected.trim_end_matches('/'))
}

/// Equality, except that a placeholder in the path of `pattern` stands for any one segment.
pub(crate) fn matches_pattern(pattern: &str, issuer: &str) -> bool {
    // The scheme, the gap in `//` and the host.
    const BEFORE_PATH: usize = 3;
    let (pattern, issuer): (Vec<_>, Vec<_>) = (pattern.split('/').collect(), issuer.split('/').collect());
    pattern.len() == issuer.len()
        && pattern.iter().zip(issuer).enumerate().all(|(at, (&wanted, segment))| {
            wanted == segment || (at >= BEFORE_PATH && wanted == ANY_TENANT && !segment.is_empty())
        })
}

#[cfg(test)]
mod tests {
    use super::is_same;

    #[test]
    fn only_a_trailing_slash_and_the_tenant_may_differ() {
        for (named, expected, expected_same) in [
            ("https://id.example/oauth2/", "https://id.example/oauth2", true),
            ("https://id.example", "https://id.example/", true),
            ("https://id.example/{tenantid}/v2.0", "https://id.example/common/v2.0", true),
            ("https://id.example/{tenantid}/v2.0", "https://id.example/a/b/v2.0", false),
            ("https://id.example/{tenantid}/v2.0", "https://other.example/common/v2.0", false),
            ("https://{tenantid}/v2.0", "https://id.example/v2.0", false),
            ("https://id.example/a/v2.0", "https://id.example/{tenantid}/v2.0", false),
            ("https://id.example", "https://id.example/tenant", false),
            ("http://id.example", "https://id.example", false),
        ] {
            assert_eq!(is_same(named, expected), expected_same, "{named} for {expected}");
        }
    }
}
