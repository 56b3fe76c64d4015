//! Reads a model's index, headers and configs, one request at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::folder::{Folder, Start, is_gguf, is_index, shard_number, split};
use super::headers;
use super::index::Index;
use super::onnx::{self, GraphReader};
use super::tie::Tie;
use super::tokenizer;
use crate::base::limits::MAX_HEADER_BYTES;
use crate::base::{ErrorKind, Extent, Format, Result, list};
use crate::container::gguf::{self, Parsed};
use crate::container::npy;
use crate::container::onnx::may_be_onnx;
use crate::container::safetensors::{PREFIX_BYTES, header_length};
use crate::source::file_names::{ADAPTER_CONFIG, CARD, CONFIG, ONNX_FOLDER, is_own_subfolder};
use crate::source::{Card, Model, SourceFile, bitsandbytes, choose_companions, model_name};

/// A GGUF header does not say how long it is, so it is read in pieces that double from this size.
const FIRST_GGUF_BYTES: u64 = 1 << 20;

/// Opens a model: while it [`wants`](Self::wants) bytes, read them and [`feed`](Self::feed) them to it,
/// then [`finish`](Self::finish). Every header is checked before any tensor is read. The only tensors that it reads are
/// a head and an embedding that the config ties and that are both stored, the few bytes in which bitsandbytes keeps
/// each weight's shape, and in ONNX a few values of weights that may be copies of each other.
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
    /// With the file that it came from.
    index: Option<(usize, Index)>,
    is_remote: bool,
    tie: Option<Tie>,
    /// The states of bitsandbytes, by their tensors' names: those still to be read, and the others.
    unread_states: Vec<(String, Extent)>,
    states: BTreeMap<String, Vec<u8>>,
    /// For one that lies beside its base's weights. It is read last.
    adapter: Option<Box<Self>>,
    /// The ONNX files of a folder that has the model in another form too.
    export: Option<Result<Vec<usize>>>,
    graph: Option<Box<GraphReader>>,
}

/// What is read next.
#[derive(Clone, Copy)]
enum State {
    Index { file: usize },
    Length { shard: usize },
    Header { shard: usize, length: u64 },
    Gguf { shard: usize, end: u64 },
    Graph { shard: usize },
    Array,
    Companions,
    States,
    Tie,
}

impl Opener {
    /// Opens the model among the files of a folder: `model.safetensors`, the shards of an index, or the
    /// only file or set of numbered shards, in safetensors or else in GGUF. The order of `files` does not matter. A LoRA
    /// adapter beside those weights is merged into them, and one on its own opens as an [adapter](Model::adapter).
    ///
    /// Its ONNX files, such as `onnx/model.onnx`, are the model if it has no other, or is opened [for](Self::only_for) ONNX.
    ///
    /// # Errors
    /// If they hold no model, several, or only some shards of one.
    pub fn folder(files: Vec<SourceFile>) -> Result<Self> {
        let export = onnx::find_graphs(&files);
        let folder = match (Folder::outermost(&files), export.clone()) {
            (Err(error), Some(graphs)) if error.kind() == ErrorKind::NoModel => {
                let graphs = graphs?;
                let folder = onnx::folder_of(&files, graphs[0])?;
                return Self::new(files, folder, Start::Shards(graphs), false);
            }
            (folder, _) => folder?,
        };
        let start = folder.start()?;
        let warning = folder.is_below_some(&files).then(|| {
            format!(
                "the chosen folder has no weights of its own, so the model is the one in \"{}\"",
                folder.path
            )
        });
        let mut opener = Self::new(files, folder, start, true)?;
        opener.model.warnings.extend(warning);
        Ok(Self { export, ..opener })
    }

    /// Opens `files[chosen]`: a safetensors, GGUF, ONNX or `.npy` file of any name, or an index of shards. The other files may
    /// hold its shards, its external data and its configs, and the further parts of a GGUF model whose first part it is.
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
        if let Some(parts) = folder.parts_from(name) {
            return Self::new(files, folder, Start::Shards(parts), false);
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

    /// Opens only the tokenizer and the chat templates among the files, for [`Recipe::tokenizer`](crate::Recipe::tokenizer).
    /// There need be no weights. `chosen` is the file that the user named, if it was not a folder.
    ///
    /// # Errors
    /// If they hold no tokenizer.
    pub fn tokenizer(files: Vec<SourceFile>, chosen: Option<usize>) -> Result<Self> {
        let (folder, own) = tokenizer::find(&files, chosen)?;
        let first = own.values().next().copied();
        let mut opener = Self::new(files, folder, Start::Shards(Vec::from_iter(first)), false)?;
        opener.formats.clear();
        opener.state = opener.read_companions(&own, &[Format::Transformers])?;
        Ok(opener)
    }

    /// Whether the files of a subfolder can belong to the model above it, as those of `onnx`, `additional_chat_templates` and
    /// `1_Pooling` do. A caller that lists a folder adds them, and of any other subfolder only its `config.json`.
    pub fn looks_into(subfolder: &str) -> bool {
        is_own_subfolder(subfolder) || subfolder == ONNX_FOLDER
    }

    /// Reads only the configs and tokenizers that these formats need, in place of those of all formats. The model
    /// can then be inspected and dequantized, but quantized to these formats only. With none, it reads just the
    /// config, for the sake of [`Model::inspect`].
    #[must_use]
    pub fn only_for(mut self, formats: &[Format]) -> Self {
        let is_for_onnx = formats.contains(&Format::Onnx) && !formats.contains(&Format::Gguf);
        if is_for_onnx && let Some(Ok(graphs)) = &self.export {
            self.model = Model::unread(self.model.files, graphs.clone(), self.model.name);
            self.state = State::Length { shard: 0 };
            self.takes_whole_folder = false;
        }
        Self { formats: formats.to_vec(), ..self }
    }

    /// Says that the files are far away. Of a head that may be a copy of the token embedding, it then reads a few
    /// megabytes and not all. The job compares the rest, and fails if that differs.
    #[must_use]
    pub fn remote(self) -> Self {
        Self { is_remote: true, ..self }
    }

    /// Gives the whole path of the model's folder, which its name is made from, where the files' names lack it.
    #[must_use]
    pub fn located_in(mut self, folder: &str) -> Self {
        self.model.name = model_name(folder);
        self
    }

    fn new(files: Vec<SourceFile>, folder: Folder, start: Start, takes_whole_folder: bool) -> Result<Self> {
        let is_adapter = matches!(start, Start::Adapter(_));
        let (state, shards) = match start {
            Start::Index(file) if files[file].size > MAX_HEADER_BYTES => {
                let SourceFile { name, size } = &files[file];
                let message = format!("the index has {size} bytes, and the limit is {MAX_HEADER_BYTES}");
                return Err(ErrorKind::TooLarge.because(message).in_file(name));
            }
            Start::Index(file) => (State::Index { file }, Vec::new()),
            Start::Shards(shards) => (State::Length { shard: 0 }, shards),
            Start::Adapter(file) => (State::Length { shard: 0 }, vec![file]),
        };
        Ok(Self {
            model: Model { is_adapter, ..Model::unread(files, shards, model_name(&folder.path)) },
            state,
            folder,
            takes_whole_folder,
            formats: Format::all().collect(),
            gguf_start: Vec::new(),
            unread: Vec::new(),
            index: None,
            is_remote: false,
            tie: None,
            unread_states: Vec::new(),
            states: BTreeMap::new(),
            adapter: None,
            export: None,
            graph: None,
        })
    }

    /// The bytes to read next, or `None` when it has all.
    pub fn wants(&self) -> Option<Extent> {
        let Model { files, shards, companions, .. } = &self.model;
        let (file, bytes) = match self.state {
            State::Index { file } => (file, 0..files[file].size),
            State::Length { shard } => (shards[shard], 0..files[shards[shard]].size.min(PREFIX_BYTES)),
            State::Header { shard, length } => (shards[shard], PREFIX_BYTES..PREFIX_BYTES + length),
            State::Gguf { shard, end } => (shards[shard], self.gguf_start.len() as u64..end),
            State::Graph { .. } => return self.graph.as_ref()?.wants(),
            State::Array => (shards[0], 0..files[shards[0]].size.min(npy::START_BYTES)),
            State::Companions => {
                let file = companions[self.unread.last()?].file;
                (file, 0..files[file].size)
            }
            State::States => return self.unread_states.last().map(|&(_, extent)| extent),
            State::Tie => {
                let of_tie = self.tie.as_ref().and_then(Tie::wants);
                return of_tie.or_else(|| self.adapter.as_ref()?.wants());
            }
        };
        Some(Extent { file, offset: bytes.start, len: (bytes.end - bytes.start) as usize })
    }

    /// Takes the bytes that it wanted.
    ///
    /// # Errors
    /// If they are not a valid index or header, or not as many as it wanted.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        let Some(Extent { file, .. }) = self.wants().filter(|extent| extent.len == bytes.len()) else {
            return Err(ErrorKind::Misuse.because("these are not the bytes that were wanted"));
        };
        self.state = self.take(file, bytes).map_err(|error| error.in_file(&self.model.files[file].name))?;
        Ok(())
    }

    /// Returns the next state.
    fn take(&mut self, file: usize, bytes: &[u8]) -> Result<State> {
        match self.state {
            State::Index { .. } => {
                let index = Index::parse(bytes)?;
                self.model.shards = index.shards(&self.folder)?;
                self.index = Some((file, index));
                self.shard_or_companions(0)
            }
            State::Length { shard } if bytes.starts_with(gguf::MAGIC) => self.take_gguf(shard, bytes),
            State::Length { .. } if self.model.gguf.is_some() => Err(ErrorKind::ForeignFile
                .because("this is no GGUF file, as the first part is; download it again")),
            State::Length { .. } if bytes.starts_with(npy::MAGIC) && self.model.shards.len() == 1 => {
                Ok(State::Array)
            }
            State::Length { shard } => self.take_start(shard, bytes),
            State::Graph { shard } => {
                self.graph =
                    self.graph.take().expect("these bytes were wanted").feed(bytes, &mut self.model)?;
                if self.graph.is_some() { Ok(self.state) } else { self.shard_or_companions(shard + 1) }
            }
            State::Array => headers::add_array(&mut self.model, file, bytes).map(|()| State::Companions),
            State::Header { shard, .. } => {
                headers::add_shard(&mut self.model, file, bytes)?;
                self.shard_or_companions(shard + 1)
            }
            State::Gguf { shard, .. } => self.take_gguf(shard, bytes),
            State::Companions => {
                let companions = Arc::make_mut(&mut self.model.companions);
                let companion = self.unread.pop().and_then(|name| companions.get_mut(&name));
                companion.expect("these bytes were wanted").bytes = Ok(bytes.to_vec());
                self.companions_or_states()
            }
            State::States => {
                let (name, _) = self.unread_states.pop().expect("these bytes were wanted");
                self.states.insert(name, bytes.to_vec());
                self.states_or_tie()
            }
            State::Tie => {
                match self.tie.as_mut().filter(|tie| tie.wants().is_some()) {
                    Some(tie) => tie.feed(bytes),
                    None => self.adapter.as_mut().expect("these bytes were wanted").feed(bytes)?,
                }
                Ok(State::Tie)
            }
        }
    }

    /// Tells safetensors from ONNX, which has no mark of its own.
    fn take_start(&mut self, shard: usize, start: &[u8]) -> Result<State> {
        let file = self.model.shards[shard];
        let SourceFile { name, size } = &self.model.files[file];
        let length = header_length(name, start, *size);
        let is_onnx = length.is_err() && may_be_onnx(start, onnx::is_onnx(split(name).1));
        if shard > 0 && is_onnx != self.model.is_onnx() && (is_onnx || length.is_ok()) {
            return Err(
                ErrorKind::ForeignFile.because("it is of another format than the first of the model's files")
            );
        }
        if !is_onnx {
            return Ok(State::Header { shard, length: length? });
        }
        self.folder = onnx::folder_of(&self.model.files, file)?;
        self.graph = Some(GraphReader::new(&self.model, file)?);
        Ok(State::Graph { shard })
    }

    fn shard_or_companions(&mut self, shard: usize) -> Result<State> {
        if shard < self.model.shards.len() {
            return Ok(State::Length { shard });
        }
        // ONNX becomes nothing else.
        if self.model.is_onnx() && !self.formats.is_empty() {
            self.formats = vec![Format::Onnx];
        }
        self.read_companions(&self.folder.files().clone(), &self.formats.clone())
    }

    fn read_companions(&mut self, among: &BTreeMap<String, usize>, formats: &[Format]) -> Result<State> {
        let own_config = if self.model.is_adapter { ADAPTER_CONFIG } else { CONFIG };
        self.model.companions = choose_companions(among, &self.model.files, formats, own_config).into();
        let readable = self.model.companions.iter().filter(|(_, companion)| companion.bytes.is_ok());
        self.unread = readable.map(|(name, _)| name.clone()).collect();
        self.companions_or_states()
    }

    fn companions_or_states(&mut self) -> Result<State> {
        if !self.unread.is_empty() {
            return Ok(State::Companions);
        }
        // To list a model's tensors takes nothing more.
        if self.formats.is_empty() || self.model.is_onnx() {
            return Ok(State::Tie);
        }
        self.unread_states = bitsandbytes::states_to_read(&self.model);
        self.unread_states.reverse();
        self.states_or_tie()
    }

    fn states_or_tie(&mut self) -> Result<State> {
        if !self.unread_states.is_empty() {
            return Ok(State::States);
        }
        self.model.unpacked = bitsandbytes::unpack(&self.model, &self.states);
        let adapter = self.adapter_beside();
        if adapter.is_some() || self.formats.iter().any(|&format| format != Format::Fewbits) {
            self.tie = Tie::of(&self.model, self.is_remote);
        }
        if let Some(file) = adapter {
            let opener =
                Self::new(self.model.files.clone(), self.folder.clone(), Start::Adapter(file), false)?;
            // The other files are the base's too, and have been read.
            self.adapter = Some(Box::new(opener.only_for(&[])));
        }
        Ok(State::Tie)
    }

    fn adapter_beside(&self) -> Option<usize> {
        self.folder.adapter().filter(|_| self.takes_whole_folder && !self.model.is_adapter)
    }

    fn take_gguf(&mut self, shard: usize, bytes: &[u8]) -> Result<State> {
        let file = self.model.shards[shard];
        let is_among_safetensors = self.model.shards.len() > 1 && !is_gguf(&self.model.files[file].name);
        if is_among_safetensors || shard > 0 && self.model.gguf.is_none() {
            return Err(ErrorKind::ForeignFile.because("this is a GGUF file, not a shard of safetensors"));
        }
        self.gguf_start.extend(bytes);
        let size = self.model.files[file].size;
        match gguf::parse_header(&self.gguf_start, size)? {
            Parsed::Needs(end) => {
                Ok(State::Gguf { shard, end: (2 * end).clamp(FIRST_GGUF_BYTES, MAX_HEADER_BYTES).min(size) })
            }
            Parsed::Whole(header) => {
                headers::add_gguf(&mut self.model, shard, header)?;
                self.gguf_start = Vec::new();
                // It holds its own config and tokenizer, so none is unread.
                let is_last = shard + 1 == self.model.shards.len();
                Ok(if is_last { State::Companions } else { State::Length { shard: shard + 1 } })
            }
        }
    }

    /// The model.
    ///
    /// # Errors
    /// If the index lists a tensor that no shard holds, an adapter beside the weights cannot be merged, or bytes are still wanted.
    pub fn finish(self) -> Result<Model> {
        if self.wants().is_some() {
            return Err(ErrorKind::Misuse.because("the opener still wants bytes"));
        }
        if let Some(Err(error)) = self.export.clone().filter(|_| self.formats == [Format::Onnx]) {
            return Err(error);
        }
        let beside = self.adapter_beside();
        let Self { mut model, folder, takes_whole_folder, index, tie, adapter, .. } = self;
        // A map that was filled in order has its nodes half empty, and one that is collected has them full.
        model.tensors = std::mem::take(&mut model.tensors).into_iter().collect();
        model.card = Card::new(model.companion(CARD));
        if let Some(tie) = tie {
            model.head = tie.likeness();
        }
        let first_file = index.as_ref().map_or(model.shards[0], |(file, _)| *file);
        if let Some((file, index)) = index {
            index.check_complete(&model).map_err(|error| error.in_file(&model.files[file].name))?;
        }
        let shards: BTreeSet<usize> = model.shards.iter().copied().chain(beside).collect();
        let unused: Vec<&str> =
            folder.weights().filter(|(_, file)| !shards.contains(file)).map(|(name, _)| name).collect();
        if takes_whole_folder && !unused.is_empty() {
            model.warnings.push(format!("not part of the model, and left out: {}", list(unused)));
        }
        model.warnings.extend(other_weights_warning(&model, &folder, first_file));
        if beside.is_some() {
            let warning = "the LoRA adapter in this folder is merged into the weights, as transformers does; if they have it \
                           already, move it away";
            model.warnings.push(warning.to_owned());
        }
        match adapter {
            Some(adapter) => Model { name: model.name.clone(), ..adapter.finish()? }.merged_beside(&model),
            None => Ok(model),
        }
    }
}

/// A config can name the file that transformers is to load.
fn other_weights_warning(model: &Model, folder: &Folder, opened: usize) -> Option<String> {
    let config = model.config(CONFIG).ok().filter(|_| !model.is_onnx())?;
    let named = config.text("transformers_weights").ok()??;
    (folder.get(named) != Some(opened)).then(|| {
        format!(
            "by config.json transformers loads \"{named:.200}\", and not \"{}\"; choose that file to get the same model",
            split(&model.files[opened].name).1
        )
    })
}
