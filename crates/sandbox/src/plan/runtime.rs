//! What every process with rules may read: the system's programs and libraries, and its own runtime.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Grants, Invocation};

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store /home/linuxbrew/.linuxbrew \
    /sys/devices/system/cpu /sys/fs/cgroup /System/Library /Library/Frameworks /opt/homebrew/Cellar \
    /opt/homebrew/opt /opt/homebrew/bin /opt/homebrew/lib /var/db/timezone";
/// Named one by one, since `/etc` also has passwords and private keys, which root could read.
const SETTINGS: &str = "alternatives ld.so.cache ld-musl-x86_64.path ld-musl-aarch64.path passwd group localtime \
    timezone os-release mime.types fonts gitconfig services protocols gai.conf crypto-policies ca-certificates \
    ssl/certs ssl/cert.pem ssl/openssl.cnf pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf";
const RESOLVER_SETTINGS: &str = "hosts resolv.conf nsswitch.conf";
/// What a runtime has beside its `bin`. The folder above them all may be the home folder.
const RUNTIME_PARTS: [&str; 7] = ["bin", "lib", "lib64", "libexec", "ssl", "share/zoneinfo", "pyvenv.cfg"];
const PATH_VARIABLES: [&str; 6] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "TZDIR"];
const SCRIPT_EXTENSIONS: [&str; 9] = ["js", "mjs", "cjs", "ts", "py", "rb", "php", "pl", "sh"];

fn system_paths() -> impl Iterator<Item = PathBuf> {
    SYSTEM.split(' ').map(PathBuf::from).chain(in_etc(SETTINGS))
}

fn in_etc(names: &str) -> impl Iterator<Item = PathBuf> {
    names.split(' ').map(|name| Path::new("/etc").join(name))
}

pub(crate) fn is_system_path(path: &Path) -> bool {
    system_paths().chain(["/proc", "/dev"].map(PathBuf::from)).any(|system| path.starts_with(system))
}

pub(super) fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|own| SCRIPT_EXTENSIONS.iter().any(|it| own == *it)) && path.is_file()
}

pub(super) fn grant(grants: &mut Grants, invocation: &Invocation, has_any_network: bool) {
    let Invocation { program, args, cwd, env } = invocation;
    let resolver = in_etc(RESOLVER_SETTINGS).filter(|_| has_any_network);
    let named = PATH_VARIABLES.iter().filter_map(|name| env.get(*name)).flat_map(std::env::split_paths);
    let scripts = args.iter().map(|arg| cwd.join(arg)).filter(|path| is_script(path));
    for path in system_paths().chain(resolver).chain(named.filter(|it| it.is_absolute())).chain(scripts) {
        grants.add_if_unreachable(&path);
    }
    // A virtual environment's scripts may start through `sh`, which hides their Python.
    let python = is_in_virtualenv(program).then(|| program.with_file_name("python"));
    for program in [Some(program.clone()), interpreter_of(invocation), python].iter().flatten() {
        grant_program(grants, program);
    }
}

fn is_in_virtualenv(program: &Path) -> bool {
    program.ancestors().nth(2).is_some_and(|prefix| prefix.join("pyvenv.cfg").is_file())
}

fn grant_program(grants: &mut Grants, program: &Path) {
    let is_executable =
        program.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let Some(real) = is_executable.then(|| grants.follow(program)).flatten() else { return };
    let places = [Some(&*real), is_in_virtualenv(program).then_some(program)];
    let prefixes = places.into_iter().flatten().filter_map(Path::parent).filter(|it| it.ends_with("bin"));
    for prefix in prefixes.filter_map(Path::parent) {
        RUNTIME_PARTS.iter().for_each(|part| grants.add_if_unreachable(&prefix.join(part)));
    }
    grants.add_if_unreachable(&real);
}

/// From the program's first line.
fn interpreter_of(Invocation { program, env, cwd, .. }: &Invocation) -> Option<PathBuf> {
    let file = program.is_file().then(|| File::open(program).ok())??;
    let line = BufReader::new(file.take(256)).lines().next()?.ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    match words.next()? {
        "/usr/bin/env" => which::which_in(words.find(|it| !it.starts_with('-'))?, env.get("PATH"), cwd).ok(),
        path => Some(path.into()),
    }
}
