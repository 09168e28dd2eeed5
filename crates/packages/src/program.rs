//! Which of a package's programs is the server.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::Package;
use crate::name::short_name;

/// Why an installed package has no program to run.
#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error("{package} has no program to run. Check that it is the server, and not a library")]
    None { package: String },
    #[error("{package} has several programs. Set `bin` under `package` to one of: {}", listed(programs))]
    Ambiguous { package: String, programs: Vec<String> },
    #[error(
        "{package} did not install a program {program:?}. Set `bin` under `package` to one of: {}",
        listed(programs)
    )]
    Unknown { package: String, program: String, programs: Vec<String> },
    #[error(
        "{package} did not install a program {program:?}. The release seems to be broken, so try another `version`"
    )]
    Broken { package: String, program: String },
    #[error(
        "{package} did not install a program {program:?}. An install script may make it. If you trust the \
         package, set `allowScripts: true` under `package`"
    )]
    NeedsScripts { package: String, program: String },
}

/// Picks the server's program from `own`, the package's own programs. The bin folder also has those of dependencies.
pub(crate) fn choose<'a>(package: &'a Package, own: &'a [String]) -> Result<&'a str, ProgramError> {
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
    let package = package.name.clone();
    Err(match own {
        [] => ProgramError::None { package },
        _ => ProgramError::Ambiguous { package, programs: own.to_vec() },
    })
}

/// The error for a chosen program that is not on disk.
pub(crate) fn missing(package: &Package, program: &str, own: &[String]) -> ProgramError {
    let (allows_scripts, package, program) =
        (package.allow_scripts, package.name.clone(), program.to_owned());
    if !own.contains(&program) {
        ProgramError::Unknown { package, program, programs: own.to_vec() }
    } else if allows_scripts {
        ProgramError::Broken { package, program }
    } else {
        ProgramError::NeedsScripts { package, program }
    }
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
