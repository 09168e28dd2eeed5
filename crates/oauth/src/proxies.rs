//! The proxies that one client's variables name.

use reqwest::{ClientBuilder, NoProxy, Proxy};

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Proxies {
    https: Option<String>,
    http: Option<String>,
    all: Option<String>,
    except: Option<String>,
}

impl Proxies {
    /// `None` if no proxy variable is set.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Proxies> {
        let [https, http, all, except] = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"].map(|name| {
            [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty())
        });
        Some(Proxies { https, http, all, except }).filter(|proxies| *proxies != Proxies::default())
    }

    /// Without any proxy variable, the system's settings apply.
    pub(crate) fn apply(&self, mut builder: ClientBuilder) -> Result<ClientBuilder, String> {
        if *self != Proxies::default() {
            builder = builder.no_proxy();
        }
        let kinds: [(_, _, fn(String) -> _); 3] = [
            ("HTTPS_PROXY", &self.https, Proxy::https),
            ("HTTP_PROXY", &self.http, Proxy::http),
            ("ALL_PROXY", &self.all, Proxy::all),
        ];
        for (name, address, proxy_at) in kinds {
            let Some(address) = address else { continue };
            // GNOME writes the scheme with no version.
            let proxy: reqwest::Result<Proxy> = proxy_at(address.replacen("socks://", "socks5h://", 1));
            let proxy =
                proxy.map_err(|_| format!("{name} is no proxy's address. Correct it, or unset it"))?;
            builder = builder.proxy(proxy.no_proxy(self.except.as_deref().and_then(NoProxy::from_string)));
        }
        Ok(builder)
    }
}
