//! Reads a model's files, from the disk or the hub.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use fewbits_model::{Extent, Format, Model, Opener, SourceFile};
use sha2::{Digest, Sha256};

use crate::arguments::Origin;
use crate::hub::{self, Found, Repository};
use crate::settings::WrongCall;

#[derive(Default)]
pub struct Source {
    paths: Vec<PathBuf>,
    /// The files that belong to the model, among all that lie in its folder.
    used: BTreeSet<usize>,
    /// Only one is open, because a model can have more shards than a process can have files.
    current: Option<(usize, File)>,
    /// For a model whose files may not be at their paths yet.
    repository: Option<Box<Repository>>,
    /// The SHA-256 of each part of a header that was read from the hub, before its file was.
    glimpses: Vec<(Extent, [u8; 32])>,
}

impl Source {
    /// Reads the headers, and the configs that `formats` need.
    pub fn open(origin: &Origin, formats: &[Format]) -> Result<(Self, Model)> {
        let Origin { source: path, revision } = origin;
        let (mut source, opener) = match hub::as_id(path).filter(|_| path.symlink_metadata().is_err()) {
            None if revision.is_some() => {
                return Err(WrongCall(format!(
                    "--revision needs a model id, and {} is a path",
                    path.display()
                ))
                .into());
            }
            None => Self::on_disk(path)?,
            Some(id) => match hub::find(id, revision.as_deref().unwrap_or("main"))? {
                Found::Online(repository) => {
                    let (paths, files) = repository.files();
                    let opener = Opener::folder(files)
                        .context(id.to_owned())?
                        .located_in(&repository.folder().to_string_lossy());
                    (Self { paths, repository: Some(repository), ..Self::default() }, opener)
                }
                Found::Cached(folder, cause) => {
                    crate::tell(
                        "warning",
                        &format!("{cause}, so only the files of {id} that are in the cache are used"),
                    );
                    Self::on_disk(&folder)?
                }
            },
        };
        let mut opener = opener.only_for(formats);
        while let Some(extent) = opener.wants() {
            let mut bytes = vec![0; extent.len];
            match &source.repository {
                Some(repository) if repository.is_cheaper_remotely(extent) => {
                    repository.read(extent, &mut bytes)?;
                    source.glimpses.push((extent, Sha256::digest(&bytes).into()));
                }
                repository => {
                    repository.iter().try_for_each(|repository| repository.fetch(extent.file))?;
                    source.read(extent, &mut bytes)?;
                }
            }
            source.used.insert(extent.file);
            opener.feed(&bytes)?;
        }
        Ok((source, opener.finish()?))
    }

    fn on_disk(path: &Path) -> Result<(Self, Opener)> {
        let metadata = fs::metadata(path).with_context(|| format!("cannot open {}", path.display()))?;
        let folder = if metadata.is_dir() { path } else { path.parent().unwrap_or(path) };
        let (paths, opener) = if metadata.is_dir() {
            let (paths, files) = list(path).with_context(|| format!("cannot list {}", path.display()))?;
            (paths, Opener::folder(files).with_context(|| path.display().to_string())?)
        } else if metadata.is_file() {
            // Its neighbours may be its shards and configs, but it can be read without them.
            let (mut paths, mut files) = list(folder).unwrap_or_default();
            let chosen = paths
                .iter()
                .position(|sibling| sibling.file_name() == path.file_name())
                .unwrap_or_else(|| {
                    paths.push(path.to_owned());
                    files.push(describe(path, &metadata));
                    files.len() - 1
                });
            (paths, Opener::file(files, chosen)?)
        } else {
            bail!(
                "{} is neither a file nor a folder; a model is read out of order, so save it to a file first",
                path.display()
            );
        };
        let folder = Path::new(".").join(folder).canonicalize().unwrap_or_else(|_| folder.to_owned());
        Ok((Self { paths, ..Self::default() }, opener.located_in(&folder.to_string_lossy())))
    }

    /// Downloads what is missing of the model, which a job needs and a plan does not.
    pub fn fetch(&mut self) -> Result<()> {
        let Some(repository) = &self.repository else { return Ok(()) };
        self.used.iter().try_for_each(|&file| repository.fetch(file))?;
        for (extent, digest) in std::mem::take(&mut self.glimpses) {
            let mut bytes = vec![0; extent.len];
            self.read(extent, &mut bytes)?;
            let name = self.paths[extent.file].file_name().unwrap_or_default().display();
            ensure!(
                Sha256::digest(bytes)[..] == digest,
                "{name} changed on the hub while it was read; run again"
            );
        }
        Ok(())
    }

    pub fn read(&mut self, extent: Extent, buffer: &mut [u8]) -> Result<()> {
        let path = &self.paths[extent.file];
        let mut read = || {
            let file = match &mut self.current {
                Some((index, file)) if *index == extent.file => file,
                other => &mut other.insert((extent.file, File::open(path)?)).1,
            };
            file.seek(SeekFrom::Start(extent.offset))?;
            file.read_exact(buffer)
        };
        read().map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                anyhow!("{} shrank while it was read; run again when it is complete", path.display())
            }
            _ => anyhow!(error).context(format!("cannot read {}", path.display())),
        })
    }

    /// Whether `path` is one of the model's files or their folder, under any name.
    pub fn contains(&self, path: &Path) -> bool {
        let places = self.used.iter().map(|&file| Path::new(".").join(&self.paths[file]));
        places.into_iter().any(|file| {
            file.ancestors().take(2).any(|place| same_file::is_same_file(place, path).unwrap_or(false))
        })
    }
}

/// A folder's files, and the config of each subfolder. Follows links, which is all that a Hugging Face cache holds.
fn list(folder: &Path) -> io::Result<(Vec<PathBuf>, Vec<SourceFile>)> {
    let entries = fs::read_dir(Path::new(".").join(folder))?.collect::<io::Result<Vec<_>>>()?;
    let mut paths: Vec<PathBuf> = entries.iter().map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    let files = paths.into_iter().filter_map(|path| {
        let path = if path.is_dir() { path.join("config.json") } else { path };
        let file = describe(&path, &fs::metadata(&path).ok().filter(fs::Metadata::is_file)?);
        Some((path, file))
    });
    Ok(files.unzip())
}

fn describe(path: &Path, metadata: &fs::Metadata) -> SourceFile {
    SourceFile::new(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), metadata.len())
}
