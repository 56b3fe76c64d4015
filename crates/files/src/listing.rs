//! The files that may belong to a model, and the opener that picks among them.

use fewbits_model::{Opener, SourceFile};

use crate::error::Result;
use crate::input::Input;
use crate::reader::Files;

pub const CONFIG: &str = "config.json";
pub const ONNX_FOLDER: &str = "onnx";

/// What is looked for among the files.
#[derive(Clone, Copy, PartialEq)]
pub enum Sought {
    Model,
    Tokenizer,
}

/// Both number the files alike.
pub struct Listing {
    pub files: Files,
    pub opener: Opener,
}

/// Whether the files of a subfolder can only add to a model in the folder above it. An export can also be the model.
pub fn only_adds(subfolder: &str) -> bool {
    Opener::looks_into(subfolder) && subfolder != ONNX_FOLDER
}

pub struct Listed {
    pub input: Input,
    pub described: SourceFile,
    /// Whether it can only add to a model in the folder above it, as the weights in `2_Dense` do.
    pub is_addition: bool,
}

impl Listing {
    /// Of the model that a folder holds.
    pub fn of_folder(mut listed: Vec<Listed>, sought: Sought) -> Result<Self> {
        if sought == Sought::Tokenizer {
            return Self::of_tokenizer(listed, None);
        }
        // With the additions last, the others have the same numbers with and without them.
        listed.sort_by_key(|file| file.is_addition);
        let own_count = listed.partition_point(|file| !file.is_addition);
        let (files, described) = split(listed);

        let own = Opener::folder(described[..own_count].to_vec())?;
        let first_file = |opener: &Opener| opener.wants().map(|extent| extent.file);
        // An addition must not be taken for the model, as it would be beside a GGUF file.
        let whole = Opener::folder(described).ok().filter(|whole| first_file(whole) == first_file(&own));
        Ok(Self { files, opener: whole.unwrap_or(own) })
    }

    /// Of the model that `listed[chosen]` holds or lists.
    pub fn of_file(listed: Vec<Listed>, chosen: usize, sought: Sought) -> Result<Self> {
        if sought == Sought::Tokenizer {
            return Self::of_tokenizer(listed, Some(chosen));
        }
        let (files, described) = split(listed);
        Ok(Self { files, opener: Opener::file(described, chosen)? })
    }

    fn of_tokenizer(listed: Vec<Listed>, chosen: Option<usize>) -> Result<Self> {
        let (files, described) = split(listed);
        Ok(Self { files, opener: Opener::tokenizer(described, chosen)? })
    }

    /// Changes the opener, as to name the model.
    pub fn with(self, change: impl FnOnce(Opener) -> Opener) -> Self {
        Self { opener: change(self.opener), ..self }
    }
}

fn split(listed: Vec<Listed>) -> (Files, Vec<SourceFile>) {
    let (inputs, described) = listed.into_iter().map(|file| (file.input, file.described)).unzip();
    (Files::new(inputs), described)
}
