//! Decides, by their names, which of a folder's files are the model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::base::{Error, ErrorKind, Result, list};
use crate::container::safetensors::describe_name;
use crate::source::SourceFile;
use crate::source::file_names::{
    ADAPTER_CONFIG, ADAPTER_WEIGHTS, CONFIG, MODULES, is_module_folder, is_own_subfolder,
};

const WEIGHTS_SUFFIX: &str = ".safetensors";
const GGUF_SUFFIX: &str = ".gguf";
const INDEX_SUFFIX: &str = ".safetensors.index.json";

/// What to read first, by its index among the files.
pub(super) enum Start {
    Index(usize),
    Shards(Vec<usize>),
    /// An adapter without the weights of its base.
    Adapter(usize),
}

#[derive(Clone)]
pub(super) struct Folder {
    pub path: String,
    /// By their names within it, with the extension in lower case.
    files: BTreeMap<String, usize>,
}

impl Folder {
    /// The outermost folder that holds weights: deeper ones hold exports and checkpoints.
    pub fn outermost(files: &[SourceFile]) -> Result<Self> {
        let paths = files.iter().map(|file| split(&file.name));
        let is_sign = |name: &str| name == MODULES || name == CONFIG || is_gguf(name);
        let models: BTreeSet<&str> =
            paths.clone().filter(|(_, name)| is_sign(name)).map(|(folder, _)| folder).collect();
        let paths = paths.filter(|(folder, _)| !is_later_step(folder, &models));
        let adapters: BTreeSet<&str> =
            paths.clone().filter(|(_, name)| *name == ADAPTER_CONFIG).map(|(folder, _)| folder).collect();
        let is_safetensors = |folder: &str, name: &str| {
            is_weights(name) || is_index(name) || name == ADAPTER_WEIGHTS && adapters.contains(folder)
        };
        let found: Vec<_> =
            paths.filter(|(folder, name)| is_safetensors(folder, name) || is_gguf(name)).collect();
        // At the same depth, safetensors go before GGUF.
        let rank = |&(folder, name): &(&str, &str)| (depth(folder), !is_safetensors(folder, name));
        let Some(best) = found.iter().map(rank).min() else { return Err(no_model(files.iter())) };

        // A model above them, in a form that we do not read, is the one that was meant.
        let above = files.iter().filter(|file| depth(&file.name) < best.0);
        if above.clone().any(|file| is_adapter(split(&file.name).1) || describe_name(&file.name).is_some()) {
            return Err(no_model(above));
        }
        let folders: BTreeSet<&str> =
            found.iter().filter(|path| rank(path) == best).map(|(folder, _)| *folder).collect();
        match Vec::from_iter(folders)[..] {
            [folder] => Self::named(files, folder),
            ref several => Err(ambiguous(several.iter().copied())),
        }
    }

    /// Whether any of the files lies in a folder above it.
    pub fn is_below_some(&self, files: &[SourceFile]) -> bool {
        files.iter().any(|file| depth(&file.name) < depth(&self.path))
    }

    pub fn named(files: &[SourceFile], folder: &str) -> Result<Self> {
        let mut names = BTreeMap::new();
        for (index, file) in files.iter().enumerate() {
            if let Some(name) = file.name.strip_prefix(folder).filter(|name| is_own(name))
                && names.insert(with_lower_extension(name), index).is_some()
                && is_weights(name)
            {
                return Err(ambiguous([name, name]));
            }
        }
        Ok(Self { path: folder.to_owned(), files: names })
    }

    pub fn get(&self, name: &str) -> Option<usize> {
        self.files.get(&with_lower_extension(name)).copied()
    }

    /// The standard names go first, in the order in which transformers tries them.
    pub fn start(&self) -> Result<Start> {
        let has_base = self.get(CONFIG).is_some() && self.names(is_weights).next().is_some();
        if let Some(file) = self.adapter().filter(|_| !has_base) {
            return Ok(Start::Adapter(file));
        }
        if let Some(file) = self.get("model.safetensors") {
            return Ok(Start::Shards(vec![file]));
        }
        if let Some(index) = self.get("model.safetensors.index.json") {
            return Ok(Start::Index(index));
        }
        match self.names(is_index).collect::<Vec<_>>()[..] {
            [] if self.names(is_weights).next().is_some() => {
                self.shards_without_index(is_weights).map(Start::Shards)
            }
            [] if self.names(is_gguf).count() == 1 => {
                Ok(Start::Shards(self.names(is_gguf).map(|name| self.files[name]).collect()))
            }
            [] => self.shards_without_index(is_gguf).map(Start::Shards),
            [index] => Ok(Start::Index(self.files[index])),
            ref several => Err(ambiguous(several.iter().copied())),
        }
    }

    /// The weights of an adapter, if its config is there too.
    pub fn adapter(&self) -> Option<usize> {
        self.get(ADAPTER_CONFIG).and(self.get(ADAPTER_WEIGHTS))
    }

    /// All parts of a GGUF model, if this is the name of the first and they are there.
    pub fn parts_from(&self, name: &str) -> Option<Vec<usize>> {
        let ShardNumber { stem, of, .. } =
            shard_number(name).filter(|first| first.number == 1 && is_gguf(name))?;
        let parts = (1..=of).map(|number| self.get(&format!("{stem}-{number:05}-of-{of:05}{GGUF_SUFFIX}")));
        parts.collect::<Option<_>>().filter(|_| of > 1)
    }

    fn shards_without_index(&self, is_shard: fn(&str) -> bool) -> Result<Vec<usize>> {
        let names: Vec<&str> = self.names(is_shard).collect();
        match numbers_of_one_set(&names) {
            Some((numbers, count)) => {
                // Most models count their shards from 1, and a few from 0.
                let first = if numbers.contains(&0) { 0 } else { 1 };
                if let Some(missing) = (first..=count).find(|number| !numbers.contains(number)) {
                    return Err(ErrorKind::IncompleteModel.because(format!(
                        "shard {missing} of {count} is missing beside {}; add every shard of the model",
                        list(&names)
                    )));
                }
            }
            None if names.len() > 1 => return Err(ambiguous(names)),
            None => {}
        }
        Ok(names.iter().map(|&name| self.files[name]).collect())
    }

    pub fn files(&self) -> &BTreeMap<String, usize> {
        &self.files
    }

    pub fn weights(&self) -> impl Iterator<Item = (&str, usize)> {
        self.names(|name| has_suffix(name, WEIGHTS_SUFFIX) || is_adapter(name))
            .map(|name| (name, self.files[name]))
    }

    fn names(&self, wanted: fn(&str) -> bool) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str).filter(move |name| !name.contains('/') && wanted(name))
    }
}

/// Whether a file, by its name within a model's folder, can be that model's.
fn is_own(name: &str) -> bool {
    name.split_once('/').is_none_or(|(subfolder, rest)| is_own_subfolder(subfolder) && !rest.contains('/'))
}

/// Such as `2_Dense/` in one of the folders of `models`. Its weights follow the model, which is step 0.
fn is_later_step(folder: &str, models: &BTreeSet<&str>) -> bool {
    let (parent, name) = split(folder.trim_end_matches('/'));
    is_module_folder(name) && !name.starts_with("0_") && models.contains(parent)
}

/// The parts of `model-00002-of-00005.safetensors`.
pub(crate) struct ShardNumber<'a> {
    pub stem: &'a str,
    pub number: u32,
    pub of: u32,
}

pub(crate) fn shard_number(name: &str) -> Option<ShardNumber<'_>> {
    let (rest, of) = name.rsplit_once('.')?.0.rsplit_once("-of-")?;
    let (stem, number) = rest.rsplit_once('-')?;
    Some(ShardNumber { stem, number: number.parse().ok()?, of: of.parse().ok()? })
}

/// If the names are shards of one model: their numbers, and how many there should be.
fn numbers_of_one_set(names: &[&str]) -> Option<(BTreeSet<u32>, u32)> {
    let first = shard_number(names.first()?)?;
    let number_of = |name: &&str| {
        let shard = shard_number(name)?;
        (shard.stem == first.stem && shard.of == first.of).then_some(shard.number)
    };
    Some((names.iter().map(number_of).collect::<Option<_>>()?, first.of))
}

/// The folder with its last `/`, and the bare name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

pub(super) fn depth(path: &str) -> usize {
    path.matches('/').count()
}

pub(super) fn is_gguf(name: &str) -> bool {
    has_suffix(name, GGUF_SUFFIX)
}

fn is_weights(name: &str) -> bool {
    has_suffix(name, WEIGHTS_SUFFIX) && !is_adapter(name)
}

/// As PEFT saves it.
fn is_adapter(name: &str) -> bool {
    name.starts_with("adapter_model.")
}

fn with_lower_extension(name: &str) -> String {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    format!("{stem}{}", extension.to_ascii_lowercase())
}

pub(super) fn is_index(name: &str) -> bool {
    has_suffix(name, INDEX_SUFFIX)
}

/// Hidden files do not count: macOS leaves a `._` twin beside each file on a foreign disk.
pub(super) fn has_suffix(name: &str, suffix: &str) -> bool {
    !name.starts_with('.') && name.to_ascii_lowercase().ends_with(suffix)
}

/// Says what the files hold in place of a model that we read.
fn no_model<'a>(files: impl Iterator<Item = &'a SourceFile>) -> Error {
    let mut names: Vec<&str> = files.map(|file| file.name.as_str()).collect();
    names.sort_by_key(|name| (depth(name), *name));
    let adapter = names.iter().find(|name| is_adapter(split(name).1)).map(|name| {
        let advice = "a LoRA adapter needs both adapter_model.safetensors and adapter_config.json; save it with PEFT's \
                      `save_pretrained`, and choose its whole folder";
        (name, advice)
    });
    let subfolders = checkpoints(&names);
    if !subfolders.is_empty() {
        return ErrorKind::NoModel
            .because(format!("there is no model in this folder itself; choose one of {}", list(subfolders)));
    }
    match adapter.or_else(|| names.iter().find_map(|name| Some((name, describe_name(name)?)))) {
        Some((name, advice)) => ErrorKind::NoModel.because(advice).in_file(name),
        None if names.is_empty() => {
            ErrorKind::NoModel.because("there are no files here; choose a model's folder")
        }
        None => ErrorKind::NoModel.because(format!(
            "there is no .safetensors or .gguf file, and no ONNX model, among {}; download the model's safetensors weights",
            list(names)
        )),
    }
}

/// The subfolders of which the caller has listed only the config. A trainer's latest, with the highest number, is first.
fn checkpoints<'a>(names: &[&'a str]) -> Vec<&'a str> {
    let is_config = |name: &str| name == CONFIG || name == ADAPTER_CONFIG;
    let (configs, others): (Vec<_>, Vec<_>) =
        names.iter().map(|name| split(name)).partition(|(_, name)| is_config(name));
    let listed: BTreeSet<&str> = others.into_iter().map(|(folder, _)| folder).collect();
    let mut folders: Vec<&str> = configs.into_iter().map(|(folder, _)| folder).collect();
    let least_depth = folders.iter().copied().map(depth).min();
    let has_more =
        |folder: &str| listed.range(folder..).next().is_some_and(|inner| inner.starts_with(folder));
    folders.retain(|folder| Some(depth(folder)) == least_depth && !has_more(folder));
    folders.sort_by_key(|folder| Reverse((folder.len(), *folder)));
    folders.dedup();
    // One config and nothing else may be all that the chosen folder has.
    if let [only] = folders[..]
        && listed.is_empty()
        && !split(only.trim_end_matches('/')).1.starts_with("checkpoint-")
    {
        return Vec::new();
    }
    folders
}

pub(super) fn ambiguous<'a>(names: impl IntoIterator<Item = &'a str>) -> Error {
    ErrorKind::AmbiguousSource
        .because(format!("there are several models here: {}; choose one of them", list(names)))
}
