//! Replicas of one hub, with real PostgreSQL and a round-robin HAProxy. Use it only inside `offline`.

use std::path::PathBuf;
use std::process::Command;

use crate::http::Request;
use crate::postgres::{self, Postgres};
use crate::third_party::{run, tool};
use crate::{Client, ClientOptions, Hub, Output, Running, Yard, wait_until};

pub const BALANCER: &str = "http://127.0.0.1:4000";
pub const SECRET_KEY: &str = "0123456789abcdef0123456789abcdef";
pub const COUNT: usize = 3;

/// Call it before `offline`.
pub fn install() {
    postgres::programs();
    tool("haproxy");
}

/// They have the yard's server file, and each its own data directory.
pub struct Replicas<'a> {
    yard: &'a Yard,
    pub hubs: [Option<Hub>; COUNT],
    pub database: Postgres,
    balancer: Option<Running>,
    mounts: Vec<PathBuf>,
}

impl<'a> Replicas<'a> {
    /// Only the database runs, and it is empty.
    pub fn new(yard: &'a Yard) -> Self {
        let database = Postgres::start();
        database.reset("SELECT 1");
        Replicas { yard, hubs: Default::default(), database, balancer: None, mounts: Vec::new() }
    }

    /// Mounts the yard's folder `volume` for each.
    pub fn with_volume(mut self) -> Self {
        for at in 0..COUNT {
            let mount = self.yard.folder(&format!("replica{at}/shared"));
            run(Command::new("mount").arg("--bind").arg(self.yard.folder("volume")).arg(&mount));
            self.mounts.push(mount);
        }
        self
    }

    /// Starts them all, and the balancer.
    pub fn started(mut self, flags: &[&str]) -> Self {
        (0..COUNT).for_each(|at| self.start(at, flags));
        let servers: String = (0..COUNT)
            .map(|at| format!("  server r{at} 127.0.0.1:{} check inter 200ms fall 1 rise 1\n", 4001 + at))
            .collect();
        let settings = "global\n  maxconn 400\n  nbthread 1\n\
            listen hub\n  mode http\n  bind 127.0.0.1:4000\n  balance roundrobin\n  option redispatch 1\n  option httpchk GET /readyz\n  \
            timeout connect 3s\n  timeout check 3s\n  timeout client 60s\n  timeout server 60s\n";
        let file = self.yard.write("haproxy.cfg", format!("{settings}{servers}"));
        self.balancer = Some(Running::start(
            self.yard.program(tool("haproxy").join("haproxy")).args(["-db", "-f"]).arg(file),
        ));
        wait_until("the balancer answers", || {
            std::net::TcpStream::connect("127.0.0.1:4000").is_ok()
                && Request::get(&format!("{BALANCER}/readyz")).send().status == 200
        });
        self
    }

    pub fn start(&mut self, at: usize, flags: &[&str]) {
        let port = (4001 + at).to_string();
        self.hubs[at] = Some(Hub::start(self.command(at, &["serve", "--port", &port]).args(flags)));
    }

    pub fn hub(&mut self, at: usize) -> &mut Hub {
        self.hubs[at].as_mut().expect("it runs")
    }

    /// As `kubectl exec` would run it in that replica.
    pub fn command(&self, at: usize, arguments: &[&str]) -> Command {
        command(self.yard, at, arguments)
    }

    #[track_caller]
    pub fn run(&self, at: usize, arguments: &[&str]) -> Output {
        Running::start(&mut self.command(at, arguments)).finish()
    }

    #[track_caller]
    pub fn ok(&self, at: usize, arguments: &[&str]) -> String {
        self.run(at, arguments).success().stdout
    }

    #[track_caller]
    pub fn key(&self, name: &str, flags: &[&str]) -> String {
        self.ok(0, &[&["key", "create", name], flags].concat()).trim().into()
    }

    /// It goes through the balancer. Its first request goes to the replica `home`, which so gets its lease.
    #[track_caller]
    pub fn client(&self, home: usize, token: &str, options: impl Into<ClientOptions>) -> Client {
        assert_eq!(ping(&origin(home), token).send().status, 200);
        Client::http(&format!("{BALANCER}/mcp"), Some(token), options)
    }
}

impl Drop for Replicas<'_> {
    #[allow(clippy::print_stderr, reason = "a failed test shows the replicas' logs")]
    fn drop(&mut self) {
        for (at, hub) in std::mem::take(&mut self.hubs).into_iter().enumerate() {
            hub.filter(|_| std::thread::panicking())
                .inspect(|it| eprintln!("replica {at}:\n{}", it.process.stderr()));
        }
        self.mounts.iter().for_each(|mount| _ = Command::new("umount").arg("--lazy").arg(mount).status());
    }
}

pub fn command(yard: &Yard, at: usize, arguments: &[&str]) -> Command {
    let mut command = yard.command(arguments);
    command.env("MCPYARD_DATABASE_URL", format!("{}?sslmode=disable", postgres::URL));
    command.env("MCPYARD_SECRET_KEY", SECRET_KEY).env("MCPYARD_DATA_DIR", yard.path(&format!("replica{at}")));
    command
}

pub fn origin(at: usize) -> String {
    format!("http://127.0.0.1:{}", 4001 + at)
}

pub fn ping(origin: &str, token: &str) -> Request {
    Request::post(&format!("{origin}/mcp"), r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#).bearer(token)
}
