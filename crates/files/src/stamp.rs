//! What the file system tells of a file's contents, without reading them.

use std::fs::Metadata;
use std::time::SystemTime;

#[derive(Clone, Debug)]
pub struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    inode: Inode,
}

/// What only Unix tells.
#[derive(Clone, Debug, Default)]
struct Inode {
    /// The device, and the file's number on it.
    identity: [u64; 2],
    /// When anything about the file last changed. Unlike the time of modification, it cannot be set back.
    touched: [i64; 2],
    /// The mode, the owner, the group and the number of links.
    attributes: [u64; 4],
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self { size: metadata.len(), modified: metadata.modified().ok(), inode: Inode::of(metadata) }
    }

    /// What has happened to the contents since `earlier`, as the end of a sentence about the file.
    pub fn change_since(&self, earlier: &Self) -> Option<&'static str> {
        if self.inode.identity != earlier.inode.identity {
            return Some("was replaced");
        }
        if self.size != earlier.size {
            return Some(if self.size < earlier.size { "shrank" } else { "grew" });
        }
        // A backup that links to the file touches it too, and must not cost the job.
        let is_explained = self.inode.attributes != earlier.inode.attributes;
        let is_touched = self.inode.touched != earlier.inode.touched && !is_explained;
        (self.modified != earlier.modified || is_touched).then_some("was written to")
    }
}

impl Inode {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;

        Self {
            identity: [metadata.dev(), metadata.ino()],
            touched: [metadata.ctime(), metadata.ctime_nsec()],
            attributes: [
                metadata.mode().into(),
                metadata.uid().into(),
                metadata.gid().into(),
                metadata.nlink(),
            ],
        }
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self::default()
    }
}
