//! The volume that has the servers' own files. Its id is on it and in the database, so a replica can tell that it has
//! the same one as the others.

use std::error::Error;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use yard_os::fs;

/// Where it is mounted, in the data directory.
pub const VOLUME_FOLDER: &str = "shared";
const ID_FILE: &str = "volume.json";

#[derive(Default, Serialize, Deserialize)]
struct Volume {
    id: Option<String>,
}

impl fs::Document for Volume {
    const FORMAT: u32 = 1;
}

/// Gives the volume an id, unless it has one, and returns the path of the file that has it.
pub fn mark_volume(volume: &Path) -> Result<PathBuf, fs::Error> {
    let name = |it: &mut Volume| _ = it.id.get_or_insert_with(|| format!("{:x}", yard_store::random_id()));
    fs::update(&volume.join(ID_FILE), name).map(|()| volume.join(ID_FILE))
}

/// Returns the volume, if the hub has one. The first replica that has one decides which it is. It blocks.
pub fn check_volume(data_dir: &Path) -> Result<Option<PathBuf>, Box<dyn Error + Send + Sync>> {
    let (volume, mut own) = (data_dir.join(VOLUME_FOLDER), None);
    if volume.is_symlink() {
        let cause = "is a link, and the sandbox cannot hide where it leads. Mount the volume there";
        return Err(format!("{} {cause}", volume.display()).into());
    }
    if volume.is_dir() {
        own = fs::load::<Volume>(&mark_volume(&volume)?)?.and_then(|it| it.id);
    }
    let is_same = fs::update(&data_dir.join(ID_FILE), |common: &mut Volume| {
        common.id = common.id.take().or(own.clone());
        common.id == own
    })?;
    if !is_same {
        let cause = "is not the volume on which this hub's servers keep their files. Mount that one there";
        return Err(format!("{} {cause}", volume.display()).into());
    }
    Ok(own.map(|_| volume))
}
