//! Which of a package's programs is the server.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::source::short_name;
use crate::{Error, Package};

/// `own` lists the package's own programs. Its bin folder holds those of its dependencies too.
pub(crate) fn choose<'a>(package: &'a Package, own: &'a [String]) -> Result<&'a str, Error> {
    if let Some(named) = &package.bin {
        return if named.contains('/') { Err(missing(package, named, own)) } else { Ok(named) };
    }
    let name = short_name(package);
    let rules: [&dyn Fn(&str) -> bool; 4] = [
        &|_| true,
        &|program| program.replace('_', "-").eq_ignore_ascii_case(&name),
        &|program| program.contains("mcp"),
        &|program| program.contains("mcp") && program.contains("server"),
    ];
    for rule in rules {
        if let [only] = own.iter().filter(|program| rule(program)).collect::<Vec<_>>()[..] {
            return Ok(only);
        }
    }
    Err(Error::NoProgram(match own {
        [] => {
            format!("{} has no program to run. Check that it is the server, and not a library", package.name)
        }
        _ => format!(
            "{} has several programs. Set `bin` under `package` to one of: {}",
            package.name,
            listed(own)
        ),
    }))
}

/// The error for a chosen program that is not on disk.
pub(crate) fn missing(package: &Package, program: &str, own: &[String]) -> Error {
    let advice = if !own.iter().any(|name| name == program) {
        format!("Set `bin` under `package` to one of: {}", listed(own))
    } else if package.allow_scripts {
        "The release seems to be broken, so try another `version`".into()
    } else {
        "An install script may make it. If you trust the package, set `allowScripts: true` under `package`"
            .into()
    };
    Error::NoProgram(format!("{} did not install a program {program:?}. {advice}", package.name))
}

/// The flags after `node`, if `script` starts with a line such as `#!/usr/bin/env -S node --no-warnings`.
pub(crate) fn node_flags(script: &Path) -> Option<Vec<String>> {
    let line = BufReader::new(std::fs::File::open(script).ok()?.take(256)).lines().next()?.ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace().filter(|word| *word != "-S");
    (words.next()?.ends_with("/env") && words.next()? == "node").then(|| words.map(String::from).collect())
}

fn listed(programs: &[String]) -> String {
    programs.join(", ").escape_debug().to_string()
}
