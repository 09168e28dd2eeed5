//! The server file's `auth`, ready for use.

use std::sync::Arc;

use url::Url;
use yard_api::Error;
use yard_auth::Policy;
use yard_config::{Role, ServerFile, Template};
use yard_oauth::Proxies;

use crate::team::provider::{Provider, ProviderSettings};

#[derive(Default)]
pub struct Settings {
    pub(crate) roles: Vec<NamedRole>,
    pub(crate) provider: Option<Arc<Provider>>,
}

pub(crate) struct NamedRole {
    pub name: String,
    pub role: Role,
    pub policy: Arc<Policy>,
}

impl Settings {
    /// `variable` gives the hub's own variables.
    pub fn new(
        file: &ServerFile,
        variable: &dyn Fn(&str) -> Option<String>,
        proxies: Proxies,
    ) -> Result<Settings, Error> {
        let named = |(name, role): (&String, &Role)| NamedRole {
            name: name.clone(),
            role: role.clone(),
            policy: Arc::new(role.into()),
        };
        let expand = |template: &Template| {
            template.expand(variable).map_err(|missing| {
                Error(format!(
                    "auth.oidc: {missing}. Set it for `serve`, or in the .env beside the server file"
                ))
            })
        };
        let provider =
            file.auth.oidc.as_ref().zip(file.http.public_url.as_ref()).map(|(oidc, hub): (_, &Url)| {
                Ok::<_, Error>(Provider::new(ProviderSettings {
                    client_id: expand(&oidc.client_id)?,
                    client_secret: oidc.client_secret.as_ref().map(expand).transpose()?,
                    oidc: oidc.clone(),
                    hub: hub.clone(),
                    proxies,
                }))
            });
        Ok(Settings { roles: file.auth.roles.iter().map(named).collect(), provider: provider.transpose()? })
    }
}
