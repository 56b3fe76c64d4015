//! Reads a model's files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use fewbits_model::{Extent, Model, Opener, SourceFile};

pub struct Source {
    paths: Vec<PathBuf>,
    /// The files that belong to the model, among all that lie in its folder.
    used: BTreeSet<usize>,
    /// Only one is open, because a model can have more shards than a process can have files.
    current: Option<(usize, File)>,
}

impl Source {
    pub fn open(path: &Path) -> Result<(Self, Model)> {
        let metadata = fs::metadata(path).with_context(|| format!("cannot open {}", path.display()))?;
        let (paths, mut opener) = if metadata.is_dir() {
            let (paths, files) = list(path)?;
            (paths, Opener::folder(files).with_context(|| path.display().to_string())?)
        } else if !metadata.is_file() {
            bail!(
                "{} is neither a file nor a folder; a model is read out of order, so save it to a file first",
                path.display()
            );
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            let (paths, files) = list(path.parent().unwrap_or(path))?;
            let chosen = paths.iter().position(|sibling| sibling.file_name() == path.file_name());
            (
                paths,
                Opener::file(
                    files,
                    chosen.with_context(|| format!("cannot find {} in its folder", path.display()))?,
                )?,
            )
        } else {
            (vec![path.to_owned()], Opener::file(vec![describe(path, &metadata)], 0)?)
        };

        let mut source = Self { paths, used: BTreeSet::new(), current: None };
        while let Some(extent) = opener.wants() {
            let mut bytes = vec![0; extent.len];
            source.read(extent, &mut bytes)?;
            source.used.insert(extent.file);
            opener.feed(&bytes)?;
        }
        Ok((source, opener.finish()?))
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

    /// Whether `path` is one of the model's files, under any name.
    pub fn contains(&self, path: &Path) -> bool {
        self.used.iter().any(|&file| same_file::is_same_file(&self.paths[file], path).unwrap_or(false))
    }
}

/// Follows links, which is all that a Hugging Face cache folder holds.
fn list(folder: &Path) -> Result<(Vec<PathBuf>, Vec<SourceFile>)> {
    let entries = fs::read_dir(Path::new(".").join(folder)).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.with_context(|| format!("cannot list {}", folder.display()))?;
    let mut paths: Vec<PathBuf> = entries.iter().map(|entry| folder.join(entry.file_name())).collect();
    paths.sort();
    let files = paths.into_iter().filter_map(|path| {
        let file = describe(&path, &fs::metadata(&path).ok().filter(fs::Metadata::is_file)?);
        Some((path, file))
    });
    Ok(files.unzip())
}

fn describe(path: &Path, metadata: &fs::Metadata) -> SourceFile {
    SourceFile::new(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"), metadata.len())
}
