//! How much each column of a matrix matters.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::base::{Dtype, Error, ErrorKind, Result};
use crate::container::gguf::{self, Header, Kind, Parsed, Value};

/// The importance of each column of a model's matrices, for [`Recipe::importance`](crate::Recipe::importance).
#[derive(Clone)]
pub struct Importance {
    columns: Arc<BTreeMap<String, Columns>>,
    origin: Origin,
}

/// What an output records of it. Files go by their bare names, because an output holds no path.
#[derive(Clone)]
pub(crate) struct Origin {
    pub file: String,
    /// The file that it was measured on, and how many windows of that.
    pub text: Option<String>,
    pub chunks: Option<u32>,
}

/// That of a matrix's columns, for each of its experts. A plain matrix is one expert.
pub(crate) type Columns = Arc<[Arc<[f32]>]>;

impl Importance {
    /// The size of the largest file that [`from_imatrix`](Self::from_imatrix) takes.
    pub const MAX_BYTES: u64 = 1 << 28;

    /// Reads the GGUF file that `llama-imatrix` writes. `name` is for messages, and an output records its last part. Of a
    /// file that is too large, the first `MAX_BYTES + 1` bytes are enough.
    ///
    /// # Errors
    /// If it is another kind of file, too large, or damaged.
    pub fn from_imatrix(name: &str, bytes: &[u8]) -> Result<Self> {
        read(name, bytes).map_err(|error| error.in_file(name))
    }

    /// For a tensor by its name in GGUF.
    pub(crate) fn of(&self, tensor: &str) -> Option<&Columns> {
        self.columns.get(tensor)
    }

    pub(crate) fn matrices(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }
}

impl fmt::Debug for Importance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Importance of {} matrices", self.matrices())
    }
}

fn read(file: &str, bytes: &[u8]) -> Result<Importance> {
    if bytes.len() as u64 > Importance::MAX_BYTES {
        let message =
            format!("an importance matrix may have {} bytes; is this a model?", Importance::MAX_BYTES);
        return Err(ErrorKind::TooLarge.because(message));
    }
    let foreign = || {
        ErrorKind::ForeignFile.because(
            "this is not an importance matrix in GGUF; make one with llama-imatrix, which also converts an older \
             .dat file with `--in-file OLD.dat -o NEW.gguf`",
        )
    };
    if !bytes.starts_with(gguf::MAGIC) {
        return Err(foreign());
    }
    let Parsed::Whole(Header { metadata, tensors }) = gguf::parse_header(bytes, bytes.len() as u64)? else {
        return Err(foreign());
    };
    if metadata.get("general.type").and_then(Value::as_str) != Some("imatrix") {
        return Err(foreign());
    }
    let floats = |name: &str| -> Result<Vec<f32>> {
        let tensor = tensors.get(name).filter(|tensor| tensor.tensor_type.kind == Kind::Plain(Dtype::F32));
        let data = tensor.and_then(|tensor| bytes.get(tensor.offset as usize..)?.get(..tensor.size as usize));
        let data = data.ok_or_else(|| Error::corrupt("it is missing, or not F32").in_tensor(name))?;
        Ok(data.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    };

    let mut matrices = BTreeMap::new();
    for name in tensors.keys() {
        let Some(matrix) = name.strip_suffix(".in_sum2") else { continue };
        let counts = floats(&format!("{matrix}.counts"))?;
        if counts.iter().any(|&tokens| tokens >= 1.0) {
            matrices.insert(
                matrix.to_owned(),
                means(&floats(name)?, &counts).map_err(|error| error.in_tensor(name))?,
            );
        }
    }
    let origin = Origin {
        file: bare_name(file),
        text: metadata
            .get("imatrix.datasets")
            .and_then(|texts| texts.texts().first().copied().map(bare_name)),
        chunks: metadata.get("imatrix.chunk_count").and_then(|count| count.as_u64()?.try_into().ok()),
    };
    Ok(Importance { columns: Arc::new(matrices), origin })
}

fn bare_name(path: &str) -> String {
    format!("{:.200}", path.rsplit(['/', '\\']).next().unwrap_or(path))
}

/// Each expert has its own sums of squares, over its own count of tokens.
fn means(sums: &[f32], counts: &[f32]) -> Result<Columns> {
    if sums.is_empty() || !sums.len().is_multiple_of(counts.len()) {
        return Err(Error::corrupt(format_args!("it has {} sums for {} experts", sums.len(), counts.len())));
    }
    // To an expert that no token reached, all columns matter alike.
    let mean = |sum: f32, tokens: f32| if tokens >= 1.0 { sum / tokens } else { 1.0 };
    let experts = sums.chunks(sums.len() / counts.len()).zip(counts);
    let means: Columns =
        experts.map(|(sums, &tokens)| sums.iter().map(|&sum| mean(sum, tokens)).collect()).collect();
    match means.iter().flat_map(|columns| columns.iter()).find(|mean| !(0.0..f32::INFINITY).contains(*mean)) {
        Some(mean) => Err(Error::corrupt(format_args!("a column's mean square is {mean}"))),
        None => Ok(means),
    }
}
