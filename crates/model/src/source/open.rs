//! Reads a model's index, headers and configs, one request at a time.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;

use super::companions;
use super::discover::{Folder, Start, is_index, model_name, shard_number, split};
use super::{Model, Place, SourceFile, Tensor};
use crate::architecture::Architecture;
use crate::gguf::{self, Parsed};
use crate::limits::{self, MAX_HEADER_BYTES, MAX_TENSORS};
use crate::safetensors::{PREFIX_BYTES, header_length, parse_header};
use crate::text::list;
use crate::{ErrorKind, Extent, Format, Result, parse_json};

/// A GGUF header does not say how long it is, so it is read in pieces that double from this size.
const FIRST_GGUF_BYTES: u64 = 1 << 20;

/// Opens a model: while it [`wants`](Self::wants) bytes, read them and [`feed`](Self::feed) them to it,
/// then [`finish`](Self::finish). Every header is checked before any tensor is read.
///
/// ```
/// use fewbits_model::{Opener, SourceFile};
///
/// let header = br#"{"w":{"dtype":"F32","shape":[2,2],"data_offsets":[0,16]}}"#;
/// let file = [&(header.len() as u64).to_le_bytes()[..], header, &[0; 16]].concat();
///
/// let mut opener = Opener::folder(vec![SourceFile::new("model.safetensors", file.len() as u64)])?;
/// while let Some(extent) = opener.wants() {
///     opener.feed(&file[extent.offset as usize..][..extent.len])?;
/// }
/// assert_eq!(opener.finish()?.inspect()?.weights, 4);
/// # Ok::<(), fewbits_model::Error>(())
/// ```
pub struct Opener {
    model: Model,
    state: State,
    folder: Folder,
    /// Whether other weights in the folder deserve a warning.
    takes_whole_folder: bool,
    /// The formats that the model is opened for.
    formats: Vec<Format>,
    /// What has been read of a GGUF file.
    gguf_start: Vec<u8>,
    /// The companions still to be read.
    unread: Vec<String>,
    /// The index file, and the shard that it gives for each tensor.
    index: Option<(usize, BTreeMap<String, String>)>,
}

#[derive(Clone, Copy)]
enum State {
    Index { file: usize },
    Length { shard: usize },
    Header { shard: usize, length: u64 },
    Gguf { end: u64 },
    Companions,
}

#[derive(Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

impl Opener {
    /// Opens the model among the files of a folder: `model.safetensors`, the shards of an index, or the
    /// only safetensors file, set of numbered shards or GGUF file. The order of `files` does not matter.
    ///
    /// # Errors
    /// If they hold no model, several, or only some shards of one.
    pub fn folder(files: Vec<SourceFile>) -> Result<Self> {
        let folder = Folder::outermost(&files)?;
        let start = folder.start()?;
        Self::new(files, folder, start, true)
    }

    /// Opens `files[chosen]`: a safetensors or GGUF file of any name, or an index of shards. The other files may
    /// hold its shards and its configs.
    ///
    /// # Errors
    /// If there is no such file, or it is an index and too large.
    pub fn file(files: Vec<SourceFile>, chosen: usize) -> Result<Self> {
        let file = files
            .get(chosen)
            .ok_or_else(|| ErrorKind::Misuse.because("the chosen file is not in the list"))?;
        let (parent, name) = split(&file.name);
        let folder = Folder::named(&files, parent)?;
        if is_index(name) {
            return Self::new(files, folder, Start::Index(chosen), true);
        }
        let warning = shard_number(name).filter(|shard| shard.of > 1).map(|shard| {
            format!(
                "\"{name}\" is only shard {} of {}; choose its folder to get them all",
                shard.number, shard.of
            )
        });
        let mut opener = Self::new(files, folder, Start::Shards(vec![chosen]), false)?;
        opener.model.warnings.extend(warning);
        Ok(opener)
    }

    /// Reads only the configs and tokenizers that these formats need, in place of those of all formats. The model
    /// can then be inspected and dequantized, but quantized to these formats only. With none, it reads just the
    /// config, for the sake of [`Model::inspect`].
    #[must_use]
    pub fn only_for(self, formats: &[Format]) -> Self {
        Self { formats: formats.to_vec(), ..self }
    }

    /// Gives the whole path of the model's folder, which its name is made from, where the files' names lack it.
    #[must_use]
    pub fn located_in(mut self, folder: &str) -> Self {
        self.model.name = model_name(folder);
        self
    }

    fn new(files: Vec<SourceFile>, folder: Folder, start: Start, takes_whole_folder: bool) -> Result<Self> {
        let (state, shards) = match start {
            Start::Index(file) if files[file].size > MAX_HEADER_BYTES => {
                let SourceFile { name, size } = &files[file];
                let message = format!("the index has {size} bytes, and the limit is {MAX_HEADER_BYTES}");
                return Err(ErrorKind::TooLarge.because(message).in_file(name));
            }
            Start::Index(file) => (State::Index { file }, Vec::new()),
            Start::Shards(shards) => (State::Length { shard: 0 }, shards),
        };
        Ok(Self {
            model: Model::unread(files, shards, model_name(&folder.path)),
            state,
            folder,
            takes_whole_folder,
            formats: Format::all().collect(),
            gguf_start: Vec::new(),
            unread: Vec::new(),
            index: None,
        })
    }

    /// The bytes to read next, or `None` when it has all.
    pub fn wants(&self) -> Option<Extent> {
        let Model { files, shards, companions, .. } = &self.model;
        let (file, offset, len) = match self.state {
            State::Index { file } => (file, 0, files[file].size),
            State::Length { shard } => (shards[shard], 0, files[shards[shard]].size.min(PREFIX_BYTES)),
            State::Header { shard, length } => (shards[shard], PREFIX_BYTES, length),
            State::Gguf { end } => {
                (shards[0], self.gguf_start.len() as u64, end - self.gguf_start.len() as u64)
            }
            State::Companions => {
                let file = companions[self.unread.last()?].file;
                (file, 0, files[file].size)
            }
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
            State::Length { .. } if bytes.starts_with(gguf::MAGIC) => self.add_gguf(file, bytes),
            State::Gguf { .. } => self.add_gguf(file, bytes),
            State::Length { shard } => {
                header_length(&self.model.files[file].name, bytes, self.model.files[file].size)
                    .map(|length| State::Header { shard, length })
            }
            State::Header { shard, .. } => {
                self.add_shard(file, bytes).map(|()| self.shard_or_companions(shard + 1))
            }
            State::Index { .. } => self.add_index(file, bytes).map(|()| self.shard_or_companions(0)),
            State::Companions => {
                let companion = self
                    .unread
                    .pop()
                    .and_then(|name| Arc::make_mut(&mut self.model.companions).get_mut(&name));
                companion.expect("these bytes were wanted").bytes = Ok(bytes.to_vec());
                Ok(State::Companions)
            }
        };
        self.state = next.map_err(|error| error.in_file(&self.model.files[file].name))?;
        Ok(())
    }

    fn shard_or_companions(&mut self, shard: usize) -> State {
        if shard < self.model.shards.len() {
            return State::Length { shard };
        }
        self.model.companions =
            companions::choose(self.folder.files(), &self.model.files, &self.formats).into();
        let readable = self.model.companions.iter().filter(|(_, companion)| companion.bytes.is_ok());
        self.unread = readable.map(|(name, _)| name.clone()).collect();
        State::Companions
    }

    fn add_gguf(&mut self, file: usize, bytes: &[u8]) -> Result<State> {
        if self.model.shards.len() > 1 {
            return Err(ErrorKind::ForeignFile.because("this is a GGUF file, not a shard of safetensors"));
        }
        self.gguf_start.extend(bytes);
        let size = self.model.files[file].size;
        match gguf::parse_header(&self.gguf_start, file, size)? {
            Parsed::Needs(end) => {
                Ok(State::Gguf { end: (2 * end).clamp(FIRST_GGUF_BYTES, MAX_HEADER_BYTES).min(size) })
            }
            Parsed::Whole(gguf::Header { metadata, tensors }) => {
                self.model.metadata =
                    metadata.iter().map(|(key, value)| (key.clone(), value.to_string())).collect();
                (self.model.gguf, self.model.tensors) = (Some(metadata), tensors);
                // It holds its own config and tokenizer.
                Ok(State::Companions)
            }
        }
    }

    fn add_index(&mut self, file: usize, json: &[u8]) -> Result<()> {
        let invalid = |cause: &dyn std::fmt::Display| {
            ErrorKind::InvalidHeader
                .because(format!("invalid shard index: {cause}; it must be UTF-8 JSON with a weight_map"))
        };
        // A few more, for its other keys.
        limits::check_json(json, "entries", MAX_TENSORS + 64)?;
        let Index { weight_map } = parse_json(json).map_err(|error| invalid(&error))?;
        if weight_map.is_empty() {
            return Err(invalid(&"it lists no tensors"));
        }
        // Names are only ever matched against the caller's list, so none can lead out of the folder.
        let find = |name: &str| self.folder.get(name.strip_prefix("./").unwrap_or(name));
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
        limits::check(
            "tensors with the shards before it",
            (tensors.len() + header.tensors.len()) as u64,
            MAX_TENSORS,
        )?;
        for (name, entry) in header.tensors {
            if let Some(earlier) = tensors.get(&name) {
                let other = &files[earlier.place.file].name;
                let message = format!("it is also in \"{other}\"; use the shards of one model only");
                return Err(ErrorKind::AmbiguousSource.because(message).in_tensor(&name));
            }
            let [start, end] = entry.data_offsets;
            let place = Place { file, offset: PREFIX_BYTES + json.len() as u64 + start };
            tensors.insert(
                name,
                Tensor { dtype: entry.dtype, blocks: None, shape: entry.shape, place, size: end - start },
            );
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
        let Self { mut model, folder, takes_whole_folder, index, .. } = self;
        if let Some((file, weight_map)) = index {
            // An index may list both of two tied tensors, of which the shards hold one.
            let has_tied = model.tensors.keys().any(|name| Architecture::may_be_tied(name));
            let is_missing = |name: &&String| {
                !(model.tensors.contains_key(*name) || has_tied && Architecture::may_be_tied(name))
            };
            let mut missing = weight_map.keys().filter(is_missing).peekable();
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
            folder.weights().filter(|(_, file)| takes_whole_folder && !used.contains(file)).peekable();
        if unused.peek().is_some() {
            model
                .warnings
                .push(format!("not part of the model, and left out: {}", list(unused.map(|(name, _)| name))));
        }
        Ok(model)
    }
}
