//! A file as the hub lists it, and its checksum.

use serde::Deserialize;
use sha1::Sha1;
use sha2::Sha256;
use sha2::digest::DynDigest;

/// A file or a folder.
#[derive(Clone, Deserialize)]
pub struct Entry {
    #[serde(rename = "type")]
    kind: String,
    pub path: String,
    #[serde(default)]
    pub size: u64,
    /// Git's hash of it. For a large file that is the hash of a pointer, and of no use.
    oid: Option<String>,
    lfs: Option<LargeFile>,
}

#[derive(Clone, Deserialize)]
struct LargeFile {
    /// The SHA-256 of its contents.
    oid: Option<String>,
}

impl Entry {
    pub fn is_usable(&self) -> bool {
        self.kind == "file" && stays_inside(&self.path)
    }

    /// The checksum of its contents, by which the cache names them. A mirror may give none, and the hub hides those
    /// of a gated model.
    pub fn hash(&self) -> Option<&str> {
        let hash = self.lfs.as_ref().map_or(&self.oid, |large| &large.oid);
        hash.as_deref().filter(|hash| is_hash(hash))
    }

    /// What gives [`hash`](Self::hash) once it has had the contents.
    pub fn hasher(&self) -> Option<Box<dyn DynDigest + Send>> {
        if self.hash()?.len() == SHA256_DIGITS {
            return Some(Box::new(Sha256::default()));
        }
        let mut hasher = Sha1::default();
        hasher.update(format!("blob {}\0", self.size).as_bytes());
        Some(Box::new(hasher))
    }
}

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

/// Whether it is a SHA-1 or a SHA-256, in hexadecimal.
pub fn is_hash(text: &str) -> bool {
    matches!(text.len(), SHA1_DIGITS | SHA256_DIGITS) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Names from the hub and the user become paths in the cache, and must not lead out of it.
pub fn stays_inside(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':']))
}
