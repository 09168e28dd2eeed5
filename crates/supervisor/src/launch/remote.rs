//! The launch of a remote server: its URL, headers and sign-in.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use yard_config::{Grant, Resource, Template, Transport};
use yard_oauth::{Account, Flow, Proxies};
use yard_store::stable_id;
use yard_upstream::{Remote, Target};

use super::expander::Expander;
use super::{Identity, LaunchBuilder};

impl LaunchBuilder<'_> {
    pub(super) fn remote(
        &self,
        remote: &yard_config::Remote,
        expander: &Expander,
    ) -> Result<(Target, Identity), String> {
        let written = expander.expand_url(&remote.url)?;
        let placeholder = || url::Url::parse(&format!("https://{:x}.invalid", stable_id(&written))).ok();
        let url = if expander.has_placeholders() { placeholder() } else { url::Url::parse(&written).ok() };
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("its `url` does not expand to an http or https address. Check its variables")?;
        let mut private = expander.expand_all(&remote.headers)?;
        let mut headers = HeaderMap::new();
        for (name, value) in &private {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let (name, mut value) = parsed
                .ok_or_else(|| format!("its header {name} has a character that HTTP does not allow"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let own = Proxies::from_variables(|name| expander.principal.env.get(name).cloned());
        let hubs = || Proxies::from_variables(|name| self.host.env.get(name).cloned());
        let proxies = own.filter(|_| !self.settings.has_hubs_environment).or_else(hubs).unwrap_or_default();
        let oauth = remote.oauth.clone().unwrap_or_default();
        let expand =
            |template: Option<Template>| template.map(|template| expander.expand(&template)).transpose();
        let settings = yard_oauth::Settings {
            client_id: expand(oauth.client_id)?,
            client_secret: expand(oauth.client_secret)?,
            client_metadata_url: oauth.client_metadata_url,
            scopes: oauth.scopes,
            callback_port: oauth.callback_port,
            headers: headers.clone(),
            proxies: proxies.clone(),
            flow: match oauth.grant {
                Some(Grant::ClientCredentials) => Flow::ClientCredentials,
                Some(Grant::AuthorizationCode) | None => Flow::AuthorizationCode,
            },
            private_key: expand(oauth.private_key)?,
            issuer: oauth.issuer,
            resource: match oauth.resource {
                Some(Resource::Omitted) => yard_oauth::Resource::Omitted,
                Some(Resource::Fixed(resource)) => yard_oauth::Resource::Fixed(resource),
                None => yard_oauth::Resource::Discovered,
            },
            params: expander.expand_all(&oauth.params)?.into_iter().collect(),
        };
        let account = (!headers.contains_key(header::AUTHORIZATION)).then(|| {
            let server = yard_config::storage_name(self.server);
            match expander.personal {
                Some(personal) => Account::open_in(personal.vault(), server, &url, settings),
                None => Account::open(&self.host.data_dir, server, &url, settings),
            }
        });
        if let Some(account) = &account {
            let journal = self.host.journal.clone();
            let user = expander.personal.map(|it| it.user.name.clone());
            account.report_secrets(move |secret| journal.add_secret_of(user.as_deref(), secret));
        }
        private.extend(account.as_ref().and_then(|account| Some(("sign-in:".into(), account.identity()?))));
        let transport = remote.transport.map(|transport| match transport {
            Transport::StreamableHttp => yard_upstream::Transport::Streamable,
            Transport::Sse => yard_upstream::Transport::Sse,
        });
        let identity = Identity {
            command_line: vec![url.to_string()],
            private,
            proxies: proxies.clone(),
            ..Identity::default()
        };
        Ok((Target::Remote(Remote { url, transport, headers, proxies, account }), identity))
    }
}
