//! An entry's sign-in settings, which some clients nest under `oauth` and others write beside `url`.

use serde_json::Value;
use yard_config::{Grant, OAuth, Resource, Template};

use super::fields::{first, unsupported};
use crate::Error;
use crate::dialect::Dialect;

const FLAT_KEYS: &str =
    "scopes oauth_resource oauthResource oauthClientId oauthClientSecret oauthScopes oauthGrantType";

pub(super) fn read(entry: &Value, dialect: Dialect) -> Result<OAuth, Error> {
    let flat = FLAT_KEYS.split(' ').map(|key| (key, &entry[key]));
    let nested = first(entry, &["oauth", "auth"]).as_object().into_iter().flatten();
    let mut oauth = OAuth::default();
    for (key, value) in flat.chain(nested.map(|(key, it)| (key.as_str(), it))).filter(|(_, it)| !it.is_null())
    {
        let template = |text: &str| Ok::<_, Error>(Template::parse(&dialect.translate(text)?)?);
        let text = || value.as_str().map(template).transpose();
        // The server file expands no variable in these.
        let literal = || match (value.as_str(), text()?) {
            (Some(literal), Some(text)) if text.variables().next().is_none() => Ok(literal.to_owned()),
            _ => Err(unsupported(key)),
        };
        match key.replace('_', "").to_lowercase().trim_start_matches("oauth") {
            "clientid" => oauth.client_id = text()?,
            "clientsecret" => oauth.client_secret = text()?,
            "scope" | "scopes" => oauth.scopes = words(value),
            "callbackport" => oauth.callback_port = value.as_u64().and_then(|port| port.try_into().ok()),
            "issuer" => oauth.issuer = Some(literal()?),
            // Windsurf's way to send none.
            "resource" if value == "" => {
                oauth.resource = (key == "oauthResource").then_some(Resource::Omitted)
            }
            "resource" => oauth.resource = Some(Resource::Fixed(literal()?)),
            "audiences" if words(value).is_empty() => {}
            "audiences" => _ = oauth.params.insert("audience".into(), template(&words(value).join(" "))?),
            "granttype" if value == "client_credentials" => oauth.grant = Some(Grant::ClientCredentials),
            "granttype" if value == "authorization_code" => {}
            "enabled" => {}
            _ => return Err(unsupported(key)),
        }
    }
    Ok(oauth)
}

fn words(value: &Value) -> Vec<String> {
    let listed = value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str);
    listed.flat_map(str::split_whitespace).map(String::from).collect()
}
