//! The schemes. To add a family, write its module and list it in [`FAMILIES`]: the command, the npm
//! package and the page all take their schemes and settings from here.

mod affine;
mod blockwise;
mod channels;
mod embedding;
mod fake;
mod feedback;
mod ggml;
mod int8;
mod records;
mod rowwise;
mod setting;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use fewbits::Executor;
use serde::Serialize;
use serde_json::Value;

pub(crate) use ggml::{Mix, Preset, Storage};
pub(crate) use setting::Settings;
pub use setting::{Setting, SettingKind};

use crate::buffer::Buffer;
use crate::floats::Floats;
use crate::{Dtype, ErrorKind, Format, Result, RunOptions};

/// Each with the formats that take it.
const FAMILIES: &[(&[Scheme], &[Format])] = &[
    (blockwise::FOUR_BITS, &[Format::Fewbits, Format::Transformers]),
    (blockwise::EIGHT_BITS, &[Format::Fewbits]),
    (int8::SCHEMES, &[Format::Transformers]),
    (rowwise::SCHEMES, &[Format::Fewbits]),
    (embedding::SCHEMES, &[Format::Fewbits]),
    (affine::SCHEMES, &[Format::Fewbits]),
    (feedback::SCHEMES, &[Format::Fewbits]),
    (fake::SCHEMES, &[Format::Fewbits]),
    (ggml::SCHEMES, &[Format::Gguf]),
];

impl Format {
    /// The schemes that it takes.
    pub fn schemes(self) -> impl Iterator<Item = &'static Scheme> {
        FAMILIES.iter().filter(move |(_, formats)| formats.contains(&self)).flat_map(|(schemes, _)| *schemes)
    }
}

/// A step holds at least one row, so this bounds memory.
const MAX_ROW_LENGTH: u64 = 1 << 21;

/// A way to quantize a tensor.
#[derive(Serialize)]
pub struct Scheme {
    name: &'static str,
    origin: &'static str,
    summary: &'static str,
    settings: &'static [Setting],
    #[serde(skip)]
    variant: &'static dyn Variant,
}

impl Scheme {
    /// Every scheme.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FAMILIES.iter().flat_map(|(schemes, _)| *schemes)
    }

    /// The scheme of this name. As in llama.cpp, `q4_k` and `q5_k` stand for `q4_k_m` and `q5_k_m`.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|scheme| scheme.name == name || scheme.name.strip_suffix("_m") == Some(name))
    }

    pub(crate) fn find(name: &str, format: Format) -> Result<&'static Self> {
        let known = || format.schemes().map(Self::name).collect::<Vec<_>>().join(", ");
        let message = match Self::named(name) {
            Some(scheme) if scheme.formats().contains(&format) => return Ok(scheme),
            Some(scheme) => format!(
                "the scheme \"{name}\" needs the format {}; for the format {}, choose from {}",
                scheme.formats()[0].name(),
                format.name(),
                known()
            ),
            None => format!("there is no scheme \"{name}\"; choose from {}", known()),
        };
        Err(ErrorKind::InvalidOption.because(message))
    }

    /// The formats that take it: at least one.
    pub fn formats(&self) -> &'static [Format] {
        let family =
            FAMILIES.iter().find(|(schemes, _)| schemes.iter().any(|scheme| scheme.name == self.name));
        family.expect("every scheme is listed").1
    }

    /// Its name in options and files.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The library that defines it.
    pub fn origin(&self) -> &'static str {
        self.origin
    }

    /// One line that helps to choose it.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The settings that it has.
    pub fn settings(&self) -> &'static [Setting] {
        self.settings
    }

    pub(crate) fn configure(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>> {
        self.variant.configure(settings)
    }

    pub(crate) fn preset(&self) -> Option<Preset> {
        self.variant.preset()
    }

    pub(crate) fn codec(&self, parameters: &Value, shape: &[u64]) -> Fit {
        self.variant.codec(parameters, shape)
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// A codec, or why these parameters do not fit this shape.
type Fit = std::result::Result<Arc<dyn Codec>, String>;

/// The code behind one scheme's name.
trait Variant: Sync {
    fn configure(&self, settings: &Settings<'_>) -> Result<Arc<dyn Method>>;
    /// `parameters` may come from a damaged file. The product of `shape` is below 2^60.
    fn codec(&self, parameters: &Value, shape: &[u64]) -> Fit;
    /// For the schemes of GGUF.
    fn preset(&self) -> Option<Preset> {
        None
    }
}

/// A scheme with the user's settings: the writer's side.
pub(crate) trait Method: Send + Sync {
    /// What a file must record for [`Variant::codec`].
    fn parameters(&self) -> Value {
        Value::Null
    }
    /// Whether the encoder needs to see a whole tensor before it starts.
    fn surveys(&self) -> bool;
    /// Only called with a shape that the scheme has a codec for.
    fn encoder(&self, name: &str, shape: &[u64], options: RunOptions) -> Box<dyn Encoder>;
}

/// Encodes one tensor. Its chunks come in order, cut by [`Codec::chunk_end`]; `first` is the index of a
/// chunk's first value.
pub(crate) trait Encoder: Send {
    fn survey(&mut self, _values: Floats<'_>, _first: u64) -> Result<()> {
        Ok(())
    }
    /// Fills the chunk's span of every part.
    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()>;
}

/// How one tensor is stored, and the reader's side.
pub(crate) trait Codec: Send + Sync {
    /// The first holds the codes.
    fn parts(&self) -> Vec<Part>;
    /// How many neighbouring values share one set of levels, unless all do.
    fn group(&self) -> Option<u64>;
    /// Whether the scheme is wanted even where it saves nothing.
    fn may_grow(&self) -> bool {
        false
    }
    /// Where a chunk of about `size` values from `start` may end.
    fn chunk_end(&self, start: u64, size: u64) -> u64;
    /// The elements of each part that a chunk needs. Those of two chunks are the same or do not overlap.
    fn spans(&self, chunk: &Range<u64>) -> Vec<Range<u64>>;
    fn decode(
        &self,
        parts: &[Buffer],
        values: &mut [f32],
        scratch: &mut Buffer,
        executor: Executor,
    ) -> fewbits::Result<()>;
}

/// One of the arrays that a quantized tensor is stored as.
pub(crate) struct Part {
    pub role: &'static str,
    pub dtype: Dtype,
    pub shape: Vec<u64>,
}

impl Part {
    pub fn element_bytes(&self) -> u64 {
        self.dtype.bits() / 8
    }

    pub fn size(&self) -> u64 {
        self.dtype.size(&self.shape).unwrap_or(u64::MAX)
    }
}

/// The end of a chunk of about `size` values that holds whole units of `unit` values, and at least one.
pub(crate) fn whole_units(start: u64, size: u64, unit: u64) -> u64 {
    start + (size / unit).max(1) * unit
}

/// A row is one index of the first axis, with the other axes flattened. A vector is a single row.
pub(crate) fn row_length(shape: &[u64]) -> u64 {
    shape.iter().skip(usize::from(shape.len() > 1)).fold(1, |length, &extent| length.saturating_mul(extent))
}

/// The number of rows and their length, for a scheme that needs whole rows.
fn rows_of(shape: &[u64]) -> std::result::Result<(u64, u64), String> {
    match row_length(shape) {
        0 => Err("its rows are empty".to_owned()),
        length @ ..=MAX_ROW_LENGTH => Ok((shape.iter().product::<u64>() / length, length)),
        length => Err(format!("the row length is {length}, but must be at most {MAX_ROW_LENGTH}")),
    }
}
