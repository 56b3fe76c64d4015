//! Lists and reads a model's files on the disk.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use fewbits_model::{Extent, Opener, SourceFile};

use crate::error::{Error, ErrorKind, Result};

/// The files that may belong to a model, and the opener that picks among them. Both number them alike.
pub struct Listing {
    pub files: Files,
    pub opener: Opener,
}

impl Listing {
    /// Of a model's folder, or of one of its files.
    pub fn of(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(|cause| cannot("open", path, cause))?;
        if metadata.is_dir() {
            return Self::of_folder(path);
        }
        if metadata.is_file() {
            return Self::of_file(path, &metadata);
        }
        let message = format!(
            "{} is neither a file nor a folder; a model is read out of order, so save it to a file first",
            path.display()
        );
        Err(ErrorKind::Read.because(message).at(path))
    }

    fn of_folder(folder: &Path) -> Result<Self> {
        let entries = Entries::of(folder).map_err(|cause| cannot("list", folder, cause))?;
        let opener = Opener::folder(entries.described)
            .map_err(|error| Error::from(error).prefixed(format!("{}: ", folder.display())).at(folder))?;
        Ok(Self::new(entries.paths, opener, folder))
    }

    fn of_file(path: &Path, metadata: &Metadata) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        // Its neighbours may be its shards and configs, but it can be read without them.
        let mut entries = Entries::of(folder).unwrap_or_default();
        let listed = entries.paths.iter().position(|neighbour| neighbour.file_name() == path.file_name());
        let chosen = listed.unwrap_or_else(|| entries.add(path.to_owned(), metadata));
        let opener = Opener::file(entries.described, chosen)?;
        Ok(Self::new(entries.paths, opener, folder))
    }

    fn new(paths: Vec<PathBuf>, opener: Opener, folder: &Path) -> Self {
        // The model is named after its folder, which a path such as `.` does not tell.
        let whole_path = explicit(folder).canonicalize().unwrap_or_else(|_| folder.to_owned());
        Self { files: Files::new(paths), opener: opener.located_in(&whole_path.to_string_lossy()) }
    }
}

/// A folder's files, and the config of each subfolder.
#[derive(Default)]
struct Entries {
    paths: Vec<PathBuf>,
    described: Vec<SourceFile>,
}

impl Entries {
    /// Follows links, which are all that a snapshot in Hugging Face's cache holds.
    fn of(folder: &Path) -> io::Result<Self> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(explicit(folder))? {
            paths.push(folder.join(entry?.file_name()));
        }
        paths.sort();

        let mut entries = Self::default();
        for mut path in paths {
            if path.is_dir() {
                path.push("config.json");
            }
            if let Ok(metadata) = fs::metadata(&path)
                && metadata.is_file()
            {
                entries.add(path, &metadata);
            }
        }
        Ok(entries)
    }

    /// Returns the file's number.
    fn add(&mut self, path: PathBuf, metadata: &Metadata) -> usize {
        let name = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
        self.described.push(SourceFile::new(name, metadata.len()));
        self.paths.push(path);
        self.paths.len() - 1
    }
}

/// Reads files by their number.
pub struct Files {
    paths: Vec<PathBuf>,
    /// Only the last one is kept open, because a model can have more shards than a process can have files.
    last: Option<OpenFile>,
}

struct OpenFile {
    number: usize,
    file: File,
}

impl Files {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, last: None }
    }

    /// Whether `path` is this file or its folder, under any name.
    pub fn is_at(&self, number: usize, path: &Path) -> bool {
        let is_path = |place: &Path| same_file::is_same_file(place, path).unwrap_or(false);
        let file = explicit(&self.paths[number]);
        is_path(&file) || file.parent().is_some_and(is_path)
    }

    pub fn read(&mut self, extent: Extent) -> Result<Vec<u8>> {
        let mut bytes = vec![0; extent.len];
        self.read_into(extent, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_into(&mut self, extent: Extent, buffer: &mut [u8]) -> Result<()> {
        let outcome = self.open(extent.file).and_then(|file| {
            file.seek(SeekFrom::Start(extent.offset))?;
            file.read_exact(buffer)
        });
        outcome.map_err(|cause| unreadable(&self.paths[extent.file], cause))
    }

    fn open(&mut self, number: usize) -> io::Result<&mut File> {
        let open = match self.last.take() {
            Some(last) if last.number == number => last,
            _ => OpenFile { number, file: File::open(&self.paths[number])? },
        };
        Ok(&mut self.last.insert(open).file)
    }
}

/// Starts a relative path with `.`. The parent of a bare name is the empty path, which the system does not take.
fn explicit(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    if cause.kind() != io::ErrorKind::UnexpectedEof {
        return cannot("read", path, cause);
    }
    let message = format!("{} shrank while it was read; run again when it is complete", path.display());
    ErrorKind::SourceChanged.because(message).at(path)
}

fn cannot(verb: &str, path: &Path, cause: io::Error) -> Error {
    ErrorKind::Read.because(format!("cannot {verb} {}", path.display())).caused_by(cause).at(path)
}
