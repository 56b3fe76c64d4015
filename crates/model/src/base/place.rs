//! Positions in the source files and in the output files.

use serde::Serialize;

/// A run of bytes in one of the source files, or in one of the output files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Extent {
    /// The file's place among the source files, or in the report's [`files`](crate::Report::files).
    pub file: usize,
    /// Where the bytes start.
    pub offset: u64,
    /// How many there are.
    pub len: usize,
}

/// Where something starts, in one of the source files or in one of the output files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: usize,
    pub offset: u64,
}

impl Place {
    pub const fn start_of(file: usize) -> Self {
        Self { file, offset: 0 }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }

    pub fn extent(self, len: usize) -> Extent {
        Extent { file: self.file, offset: self.offset, len }
    }
}

/// Output bytes that no task writes, such as a header.
pub(crate) struct Literal {
    pub place: Place,
    pub bytes: Vec<u8>,
}
