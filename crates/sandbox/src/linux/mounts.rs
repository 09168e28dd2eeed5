//! Mounts as descriptors, which can be taken before their source is covered and attached afterwards.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, openat2};
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags, fsconfig_create,
    fsconfig_set_string, fsmount, fsopen, move_mount, open_tree,
};

const MAX_ATTEMPTS: usize = 100;

pub(super) struct Mount(OwnedFd);

impl Mount {
    /// A copy of the tree at `path`. It is `None` if nothing is there.
    pub fn of(path: &Path) -> Result<Option<Mount>> {
        Mount::resolving(CWD, path, ResolveFlags::empty())
    }

    /// The same, below a folder that may have been covered since it was opened.
    pub fn below(folder: impl AsFd, path: &Path) -> Result<Option<Mount>> {
        Mount::resolving(folder, path, ResolveFlags::empty())
    }

    /// The same for a real path, in which no link may have appeared since it was planned.
    pub fn of_real(path: &Path) -> Result<Option<Mount>> {
        Mount::resolving(CWD, path, ResolveFlags::NO_SYMLINKS)
    }

    fn resolving(folder: impl AsFd, path: &Path, how: ResolveFlags) -> Result<Option<Mount>> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE
            | OpenTreeFlags::AT_EMPTY_PATH;
        let source = openat2(folder, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), how);
        match source.and_then(|source| open_tree(source, "", flags)) {
            Err(rustix::io::Errno::NOENT) => Ok(None),
            tree => Ok(Some(Mount(tree.with_context(|| format!("{} cannot be mounted", path.display()))?))),
        }
    }

    pub fn new(kind: &str, options: &[(&str, &str)]) -> Result<Mount> {
        let create = || {
            let context = fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
            options.iter().try_for_each(|(key, value)| fsconfig_set_string(&context, *key, *value))?;
            fsconfig_create(&context)?;
            fsmount(context, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::MOUNT_ATTR_NOSUID)
        };
        create().map(Mount).with_context(|| format!("a new {kind} cannot be mounted"))
    }

    pub fn empty_folder() -> Result<Mount> {
        Mount::new("tmpfs", &[("mode", "755")])
    }

    /// Its files take memory that no process is charged for, so one user of many gets little.
    pub fn temporary_folder(is_of_user: bool) -> Result<Mount> {
        match is_of_user {
            true => Mount::new("tmpfs", &[("mode", "1777"), ("size", "128m"), ("nr_inodes", "32k")]),
            false => Mount::new("tmpfs", &[("mode", "1777"), ("size", "25%")]),
        }
    }

    /// With all mounts within it. It also stops taking the host's new mounts, which would be writable.
    pub fn read_only(self) -> Result<Mount> {
        self.set(libc::MOUNT_ATTR_RDONLY, libc::AT_RECURSIVE).map(|()| self)
    }

    /// Makes this one mount read-only.
    pub fn seal(&self) -> Result<()> {
        self.set(libc::MOUNT_ATTR_RDONLY, 0)
    }

    /// A file that nobody can open, not even root.
    pub fn unopenable() -> Result<Mount> {
        let null = Mount::of("/dev/null".as_ref())?.context("/dev/null is missing")?;
        null.set(libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV, 0).map(|()| null)
    }

    #[allow(unsafe_code, clippy::useless_conversion, reason = "the width of the flag differs among targets")]
    fn set(&self, attributes: u64, flags: libc::c_int) -> Result<()> {
        // The layout of `struct mount_attr`: what to set, what to clear, the propagation, and a namespace.
        let change: [u64; 4] = [attributes, 0, libc::MS_PRIVATE.into(), 0];
        let (mount, flags) = (self.0.as_raw_fd(), flags | libc::AT_EMPTY_PATH);
        // SAFETY: the call reads the string, and as many bytes of `change` as it has.
        let outcome = unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                mount,
                c"".as_ptr(),
                flags,
                change.as_ptr(),
                size_of_val(&change),
            )
        };
        nix::errno::Errno::result(outcome).map(drop).context("read-only mounts need Linux 5.12")
    }

    /// Covers the symbolic link itself.
    pub fn attach_to_link(&self, link: &Path) -> Result<()> {
        move_mount(self.0.as_fd(), "", CWD, link, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)
            .with_context(|| format!("nothing can be mounted at {}", link.display()))
    }

    /// Makes the mount point if it is missing.
    pub fn attach(&self, at: &Path) -> Result<()> {
        let attach = || {
            if !at.exists() {
                match FileType::from_raw_mode(fstat(&self.0)?.st_mode) {
                    FileType::Directory => fs::create_dir_all(at)?,
                    _ => fs::create_dir_all(at.parent().unwrap_or(at))
                        .and_then(|()| File::create(at).map(drop))?,
                }
            }
            let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
            io::Result::Ok(move_mount(self.0.as_fd(), "", CWD, at, flags)?)
        };
        attach().with_context(|| format!("nothing can be mounted at {}", at.display()))
    }
}

/// The kernel mounts neither a file that a save has just replaced, nor anything on it. So `attach`, which has to look the
/// file up anew, is run again.
pub(super) fn retry_if_replaced(mut attach: impl FnMut() -> Result<()>) -> Result<()> {
    let is_replaced = |error: &anyhow::Error| {
        error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::NotFound)
    };
    let mut attempts = std::iter::repeat_with(&mut attach).take(MAX_ATTEMPTS);
    attempts.find(|outcome| !outcome.as_ref().is_err_and(is_replaced)).unwrap_or_else(attach)
}

/// Shows `content` at `path`. `scratch` is a folder on a writable `tmpfs`.
pub(super) fn replace_file(path: &Path, content: &[u8], scratch: &Path) -> Result<()> {
    let copy = tempfile::NamedTempFile::new_in(scratch)?;
    fs::write(&copy, content)?;
    Mount::of(copy.path())?.context("a copy is gone")?.read_only()?.attach(path)
}
