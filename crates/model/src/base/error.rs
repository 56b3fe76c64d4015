//! Errors: a kind for programs, and for people the file, the tensor, the cause and the next step.

use std::fmt;

use serde::Serialize;

use super::text::{printable, shortened};

const ANOTHER_SCHEME: &str = "give this tensor another with the option \"set\", or keep it with \"keep\"";

/// Where the error is a `String`, it is a cause, and the caller knows its kind.
pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Serialized in kebab case, these are the error codes of the npm package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A scheme, format or option is unknown, out of range, or does not go with the others.
    InvalidOption,
    /// There is no safetensors, GGUF or ONNX file among those given.
    NoModel,
    /// The files hold several models.
    AmbiguousSource,
    /// A shard, a tensor, or a config or tokenizer that the format needs, is missing.
    IncompleteModel,
    /// The file is of another type, such as a Git LFS pointer.
    ForeignFile,
    /// The file is shorter than its header says.
    Truncated,
    /// The file is longer than its header says.
    TrailingBytes,
    /// A header or an index breaks the rules of its format.
    InvalidHeader,
    /// A config, a tokenizer or an importance matrix is malformed, or does not fit the tensors.
    InvalidConfig,
    /// The format cannot hold this architecture, tokenizer or setting.
    UnsupportedModel,
    /// The input is past a documented limit.
    TooLarge,
    /// A tensor to be quantized holds NaN or an infinity.
    NonFinite,
    /// A value does not fit the type that it is to be stored in.
    Overflow,
    /// The source is quantized already.
    AlreadyQuantized,
    /// The source is not a `fewbits` file, GGUF or FP8 with scales, so there is nothing to decode.
    NotQuantized,
    /// The file is of a format version that this release does not know.
    UnknownVersion,
    /// A tensor has a scheme that this release does not know.
    UnknownScheme,
    /// A quantized tensor holds something that no encoder writes.
    Corrupt,
    /// The caller did not follow the protocol of an [`Opener`](crate::Opener) or a [`Job`](crate::Job).
    Misuse,
    /// The model needs a feature that this crate was built without.
    LeftOut,
}

/// Why a model could not be read, planned or converted. Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    file: Option<String>,
    tensor: Option<String>,
}

impl ErrorKind {
    /// An error of this kind, for the crates that build on this one.
    #[doc(hidden)]
    pub fn because(self, message: impl fmt::Display) -> Error {
        Error { kind: self, message: shortened(&message.to_string()).into_owned(), file: None, tensor: None }
    }
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The source file at fault, if one is.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The tensor at fault, if one is.
    pub fn tensor(&self) -> Option<&str> {
        self.tensor.as_deref()
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    #[doc(hidden)]
    #[must_use]
    pub fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn in_tensor(self, tensor: &str) -> Self {
        Self { tensor: Some(tensor.to_owned()), ..self }
    }

    /// An encoder's complaint about the chunk that starts at value `first` of a tensor.
    pub(crate) fn from_encoder(error: fewbits::Error, first: u64) -> Self {
        match error {
            fewbits::Error::NonFinite { index, value, .. } => ErrorKind::NonFinite.because(format!(
                "value {} is {value}, and only finite values can be quantized; repair the model, or keep this \
                 tensor as it is with the option \"keep\"",
                first + index as u64
            )),
            other => ErrorKind::Overflow.because(format!("{other}; {ANOTHER_SCHEME}")),
        }
    }

    /// The same for a chunk of whole rows of `columns` values.
    pub(crate) fn from_row_encoder(error: fewbits::Error, first: u64, columns: usize) -> Self {
        let fewbits::Error::Overflow { index, .. } = error else { return Self::from_encoder(error, first) };
        Self::unfit_row(first / columns as u64 + index as u64, "its values are too large for the scheme")
    }

    pub(crate) fn unfit_row(row: u64, cause: impl fmt::Display) -> Self {
        ErrorKind::Overflow.because(format!("row {row}: {cause}; {ANOTHER_SCHEME}"))
    }

    /// A decoder's complaint about the chunk that starts at value `first` of a tensor.
    pub(crate) fn from_decoder(error: fewbits::Error, first: u64) -> Self {
        Self::corrupt(format_args!("counting from value {first}, {error}"))
    }

    pub(crate) fn truncated(expected: impl fmt::Display, actual: u64) -> Self {
        ErrorKind::Truncated.because(format!(
            "the file is truncated: it has {actual} bytes, but should have {expected}; download it again"
        ))
    }

    pub(crate) fn corrupt(cause: impl fmt::Display) -> Self {
        ErrorKind::Corrupt.because(format!("{cause}; the file is damaged, so get or make it again"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(formatter, "{}: ", printable(file))?;
        }
        if let Some(tensor) = &self.tensor {
            write!(formatter, "tensor \"{}\": ", printable(&shortened(tensor)))?;
        }
        formatter.write_str(&printable(&self.message))
    }
}

impl std::error::Error for Error {}
