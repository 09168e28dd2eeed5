//! The sign-in and its renewal, against a mock authorization server.

mod client_credentials;
mod login;
mod renewal;

use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use yard_oauth::{Account, Error, Settings};
use yard_testkit::{AuthServer, Value};

fn own_client() -> Settings {
    Settings {
        client_id: Some("ours".into()),
        client_secret: Some("our-secret".into()),
        ..Settings::default()
    }
}

struct Scene {
    authority: AuthServer,
    account: Arc<Account>,
    data: TempDir,
}

impl Scene {
    fn new(options: Value, settings: Settings) -> Self {
        #[expect(deprecated, reason = "the provider that the product installs")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (authority, data) = (AuthServer::start(options), TempDir::new().unwrap());
        let account = Account::open(data.path(), "docs", &authority.resource().parse().unwrap(), settings);
        Self { authority, account, data }
    }

    async fn signed_in(options: Value) -> Self {
        let scene = Self::new(options, Settings::default());
        scene.sign_in().await.unwrap();
        scene
    }

    async fn sign_in(&self) -> Result<(), Error> {
        let login = self.account.begin_login().await?;
        let address = self.authority.approve(login.url());
        login.finish(async { address }).await
    }

    async fn token(&self) -> String {
        self.account.token().await.expect("a sign-in")
    }

    fn file(&self) -> PathBuf {
        self.data.path().join("oauth").read_dir().unwrap().next().unwrap().unwrap().path()
    }

    /// The same sign-in, for a client whose variables give other settings.
    fn with_settings(&self, settings: Settings) -> Arc<Account> {
        Account::open(self.data.path(), "docs", &self.authority.resource().parse().unwrap(), settings)
    }

    /// What a hub that started now would find.
    fn restarted(&self, url: &str) -> (Arc<Account>, TempDir) {
        let data = TempDir::new().unwrap();
        let copy = data.path().join("oauth").join(self.file().file_name().unwrap());
        yard_os::fs::write(&copy, &std::fs::read(self.file()).unwrap()).unwrap();
        (Account::open(data.path(), "docs", &url.parse().unwrap(), Settings::default()), data)
    }
}
