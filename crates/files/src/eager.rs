//! A file that goes to the disk while it is written.
//!
//! Systems hold written bytes in memory, so a sync at the end of a job would find all its work still to do. Here a thread
//! syncs what has been written so far, again and again, and the disk works while the kernels do.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::thread::{self, JoinHandle};

/// Fewer bytes are not worth a sync.
const LEAST_UNSYNCED: u64 = 4 << 20;

/// With so many, writing waits for the disk. A sync cannot be cancelled, so it must stay short.
const MOST_UNSYNCED: u64 = 128 << 20;

pub struct EagerFile {
    file: File,
    /// The bytes written since the last sync began.
    unsynced: u64,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl EagerFile {
    pub fn new(file: File) -> Self {
        Self { file, unsynced: 0, syncing: None }
    }

    /// For all but writing.
    #[cfg(feature = "hub")]
    pub fn plain(&self) -> &File {
        &self.file
    }

    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)?;
        self.unsynced += bytes.len() as u64;
        let is_busy = self.syncing.as_ref().is_some_and(|thread| !thread.is_finished());
        if self.unsynced >= if is_busy { MOST_UNSYNCED } else { LEAST_UNSYNCED } {
            self.wait()?;
            let twin = self.file.try_clone()?;
            self.syncing = Some(thread::Builder::new().spawn(move || twin.sync_data())?);
            self.unsynced = 0;
        }
        Ok(())
    }

    /// Waits for all bytes to reach the disk. Some file systems only report a full disk here.
    pub fn sync(&mut self) -> io::Result<()> {
        let own = self.file.sync_all();
        // A fault is reported once, to whichever sync meets it.
        self.wait().and(own)
    }

    fn wait(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |thread| thread.join().expect("a sync does not panic"))
    }
}

/// The thread has the file open, and Windows would then neither rename nor remove it.
impl Drop for EagerFile {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fault_of_an_early_sync_is_not_lost() {
        let failed = || Some(thread::spawn(|| Err(io::ErrorKind::StorageFull.into())));
        let mut file = EagerFile::new(tempfile::tempfile().unwrap());
        file.syncing = failed();
        assert_eq!(file.sync().unwrap_err().kind(), io::ErrorKind::StorageFull);

        (file.syncing, file.unsynced) = (failed(), MOST_UNSYNCED);
        assert_eq!(file.write_at(0, b"more").unwrap_err().kind(), io::ErrorKind::StorageFull);
    }
}
