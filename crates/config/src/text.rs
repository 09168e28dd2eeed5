//! Reads hand-edited text files, with a size limit and errors that name the file.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use crate::Error;

const MAX_MEBIBYTES: u64 = 8;

pub fn read(path: &Path) -> Result<String, Error> {
    let limit = MAX_MEBIBYTES << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::unreadable(&error).in_file(path))?;
    if bytes.len() as u64 > limit {
        return Err(Error::new(format!("larger than the limit of {MAX_MEBIBYTES} MiB")).in_file(path));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        Error::at(line, "not UTF-8 text. Save the file with the UTF-8 encoding").in_file(path)
    })
}

/// Like [`read`], where a missing file gives `None`.
pub fn read_if_present(path: &Path) -> Result<Option<String>, Error> {
    match read(path) {
        Err(error) if error.is_missing_file() => Ok(None),
        text => text.map(Some),
    }
}

/// Password managers serve `.env` as a named pipe. Reading one waits for its writer, and may prompt the user.
pub fn is_pipe(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.file_type().is_fifo())
}

/// Returns true if the file is missing or has only comments, as it does while a generator is still writing it.
pub fn is_blank_file(path: &Path) -> bool {
    read_if_present(path)
        .is_ok_and(|text| without_bom(&text.unwrap_or_default()).lines().all(is_blank_or_comment))
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}
