//! Reads a model's index and headers, one request at a time.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::discover::{Folder, Start, is_index, shard_number, split};
use super::{Model, Place, SourceFile, Tensor};
use crate::safetensors::{MAX_HEADER_BYTES, PREFIX_BYTES, header_length, parse_header};
use crate::text::list;
use crate::{ErrorKind, Extent, Result, parse_json};

/// Opens a model: while it [`wants`](Self::wants) bytes, read them and [`feed`](Self::feed) them to it,
/// then [`finish`](Self::finish). Every header is checked before any tensor is read.
pub struct Opener {
    model: Model,
    state: State,
    folder: Option<Folder>,
    /// The index file, and the shard that it gives for each tensor.
    index: Option<(usize, BTreeMap<String, String>)>,
}

#[derive(Clone, Copy)]
enum State {
    Index { file: usize },
    Length { shard: usize },
    Header { shard: usize, length: u64 },
    Done,
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Opener {
    /// Opens the model among the files of a folder: `model.safetensors`, the shards of an index, or the
    /// only safetensors file or set of numbered shards. The order of `files` does not matter.
    ///
    /// # Errors
    /// If they hold no model, several, or only some shards of one.
    pub fn folder(files: Vec<SourceFile>) -> Result<Self> {
        let folder = Folder::outermost(&files)?;
        let start = folder.start()?;
        Self::new(files, Some(folder), start)
    }

    /// Opens `files[chosen]`: a safetensors file of any name, or an index of shards among the others.
    ///
    /// # Errors
    /// If there is no such file, or it is an index and too large.
    pub fn file(files: Vec<SourceFile>, chosen: usize) -> Result<Self> {
        let file = files
            .get(chosen)
            .ok_or_else(|| ErrorKind::Misuse.because("the chosen file is not in the list"))?;
        let (parent, name) = split(&file.name);
        if is_index(name) {
            let folder = Folder::named(&files, parent)?;
            return Self::new(files, Some(folder), Start::Index(chosen));
        }
        let warning = shard_number(name).filter(|shard| shard.of > 1).map(|shard| {
            format!(
                "\"{name}\" is only shard {} of {}; choose its folder to get them all",
                shard.number, shard.of
            )
        });
        let mut opener = Self::new(files, None, Start::Shards(vec![chosen]))?;
        opener.model.warnings.extend(warning);
        Ok(opener)
    }

    fn new(files: Vec<SourceFile>, folder: Option<Folder>, start: Start) -> Result<Self> {
        let (state, shards) = match start {
            Start::Index(file) if files[file].size > MAX_HEADER_BYTES => {
                let SourceFile { name, size } = &files[file];
                let message = format!("the index has {size} bytes, and the limit is {MAX_HEADER_BYTES}");
                return Err(ErrorKind::TooLarge.because(message).in_file(name));
            }
            Start::Index(file) => (State::Index { file }, Vec::new()),
            Start::Shards(shards) => (State::Length { shard: 0 }, shards),
        };
        Ok(Self { model: Model { files, shards, ..Model::default() }, state, folder, index: None })
    }

    /// The bytes to read next, or `None` when it has all.
    pub fn wants(&self) -> Option<Extent> {
        let Model { files, shards, .. } = &self.model;
        let (file, offset, len) = match self.state {
            State::Index { file } => (file, 0, files[file].size),
            State::Length { shard } => (shards[shard], 0, files[shards[shard]].size.min(PREFIX_BYTES)),
            State::Header { shard, length } => (shards[shard], PREFIX_BYTES, length),
            State::Done => return None,
        };
        Some(Extent { file, offset, len: len as usize })
    }

    /// Takes the bytes that it wanted.
    ///
    /// # Errors
    /// If they are not a valid index or header, or not as many as it wanted.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        let wanted = self.wants().filter(|extent| extent.len == bytes.len());
        let file =
            wanted.ok_or_else(|| ErrorKind::Misuse.because("these are not the bytes that were wanted"))?.file;
        let next = match self.state {
            State::Length { shard } => header_length(bytes, self.model.files[file].size)
                .map(|length| State::Header { shard, length }),
            State::Header { shard, .. } => {
                self.add_shard(file, bytes).map(|()| self.shard_or_done(shard + 1))
            }
            State::Index { .. } | State::Done => self.add_index(file, bytes).map(|()| self.shard_or_done(0)),
        };
        self.state = next.map_err(|error| error.in_file(&self.model.files[file].name))?;
        Ok(())
    }

    fn shard_or_done(&self, shard: usize) -> State {
        if shard < self.model.shards.len() { State::Length { shard } } else { State::Done }
    }

    fn add_index(&mut self, file: usize, json: &[u8]) -> Result<()> {
        let invalid = |cause: &dyn std::fmt::Display| {
            ErrorKind::InvalidHeader
                .because(format!("invalid shard index: {cause}; it must be UTF-8 JSON with a weight_map"))
        };
        let Index { weight_map } = parse_json(json).map_err(|error| invalid(&error))?;
        if weight_map.is_empty() {
            return Err(invalid(&"it lists no tensors"));
        }
        // Names are only ever matched against the caller's list, so none can lead out of the folder.
        let find = |name: &str| self.folder.as_ref()?.get(name.strip_prefix("./").unwrap_or(name));
        let names: BTreeSet<&str> = weight_map.values().map(String::as_str).collect();
        let missing: Vec<&str> = names.iter().copied().filter(|name| find(name).is_none()).collect();
        if !missing.is_empty() {
            let message =
                format!("the index names shards that are not beside it: {}; add them", list(missing));
            return Err(ErrorKind::IncompleteModel.because(message));
        }
        self.model.shards = names.into_iter().filter_map(find).collect();
        self.index = Some((file, weight_map));
        Ok(())
    }

    fn add_shard(&mut self, file: usize, json: &[u8]) -> Result<()> {
        let Model { files, tensors, metadata, warnings, .. } = &mut self.model;
        let header = parse_header(json, files[file].size)?;
        for (name, entry) in header.tensors {
            if let Some(earlier) = tensors.get(&name) {
                let other = &files[earlier.place.file].name;
                let message = format!("it is also in \"{other}\"; use the shards of one model only");
                return Err(ErrorKind::AmbiguousSource.because(message).in_tensor(&name));
            }
            let [start, end] = entry.data_offsets;
            let place = Place { file, offset: PREFIX_BYTES + json.len() as u64 + start };
            tensors.insert(name, Tensor { dtype: entry.dtype, shape: entry.shape, place, size: end - start });
        }
        for (key, value) in header.metadata {
            match metadata.entry(key) {
                Entry::Vacant(slot) => drop(slot.insert(value)),
                Entry::Occupied(slot) if *slot.get() == value => {}
                Entry::Occupied(slot) => warnings.push(format!(
                    "\"{}\" has another value for the metadata \"{}\" than an earlier shard, whose value is used",
                    split(&files[file].name).1,
                    slot.key()
                )),
            }
        }
        Ok(())
    }

    /// The model.
    ///
    /// # Errors
    /// If the index lists a tensor that no shard holds, or bytes are still wanted.
    pub fn finish(self) -> Result<Model> {
        if self.wants().is_some() {
            return Err(ErrorKind::Misuse.because("the opener still wants bytes"));
        }
        let Self { mut model, folder, index, .. } = self;
        if let Some((file, weight_map)) = index {
            let mut missing = weight_map.keys().filter(|name| !model.tensors.contains_key(*name)).peekable();
            if missing.peek().is_some() {
                let message = format!(
                    "the index lists tensors that no shard holds: {}; download the model again",
                    list(missing)
                );
                return Err(ErrorKind::IncompleteModel.because(message).in_file(&model.files[file].name));
            }
        }
        let used: BTreeSet<usize> = model.shards.iter().copied().collect();
        let mut unused =
            folder.iter().flat_map(Folder::weights).filter(|(_, file)| !used.contains(file)).peekable();
        if unused.peek().is_some() {
            model
                .warnings
                .push(format!("not part of the model, and left out: {}", list(unused.map(|(name, _)| name))));
        }
        Ok(model)
    }
}
