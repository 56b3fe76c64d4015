//! Where each element of a packed matrix lies.

use core::fmt;
use core::ops::Range;

use crate::Result;
use crate::error::{check_length, check_parameter, product};

/// Up to this many bytes, a row's sum fits an `i32`.
const MAX_GROUP_COLUMNS: usize = 1 << 23;

/// The size of a tile. It is the caller's choice and never the CPU's, so packed bytes are the same everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileShape {
    rows: usize,
    columns: usize,
    interleave: usize,
}

impl TileShape {
    /// What FBGEMM uses with AVX2.
    pub const AVX2: Self = Self { rows: 120, columns: 512, interleave: 4 };
    /// What FBGEMM uses with AVX-512.
    pub const AVX512: Self = Self { rows: 56, columns: 256, interleave: 4 };
    /// What FBGEMM uses with AVX-512 VNNI.
    pub const AVX512_VNNI: Self = Self { rows: 384, columns: 512, interleave: 4 };

    /// FBGEMM's MCB, KCB and ROW_INTERLEAVE. The last only rounds a tile's used width up.
    ///
    /// # Errors
    /// If one is 0, or `interleave` does not divide `columns`.
    pub fn new(rows: usize, columns: usize, interleave: usize) -> Result<Self> {
        check_parameter(product(rows, columns)? > 0, "a tile's size", 0.0, "at least 1")?;
        check_parameter(
            columns.is_multiple_of(interleave),
            "the interleave",
            interleave as f64,
            "a divisor of a tile's columns",
        )?;
        Ok(Self { rows, columns, interleave })
    }

    /// The rows of a tile.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns of a tile, which is also the distance between its rows.
    pub fn columns(&self) -> usize {
        self.columns
    }
}

/// The part of the matrix that one tile holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tile {
    /// Its rows.
    pub rows: Range<usize>,
    /// Its columns, which all belong to one group.
    pub columns: Range<usize>,
    /// That group.
    pub group: usize,
    /// The number of its columns, rounded up to the interleave.
    pub padded_width: usize,
}

/// A matrix cut into row-major tiles of `u8`, in the order band of rows, group, columns. Bytes that hold
/// no element are 0.
///
/// ```
/// use fewbits::Executor;
/// use fewbits::affine::{Affine, Matrix, Packing, TileShape};
///
/// let matrix = Matrix::new(&[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 3)?;
/// let packing = Packing::new(2, 3, 1, TileShape::new(2, 2, 2)?)?;
/// let mut tiles = [0; 8];
/// let mut row_sums = [0; 2];
/// packing.pack(&matrix, Affine::new(0.5, 10)?, &mut tiles, &mut row_sums, Executor::new())?;
///
/// assert_eq!((tiles, row_sums), ([12, 14, 18, 20, 16, 0, 22, 0], [42, 60]));
/// assert_eq!(packing.addr(1, 2), Some(6));
/// assert!(packing.display(&tiles)?.to_string().ends_with("columns 2..3, group 0\n  16   0\n  22   0\n"));
/// # Ok::<(), fewbits::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    pub(crate) rows: usize,
    pub(crate) groups: usize,
    pub(crate) group_columns: usize,
    pub(crate) shape: TileShape,
}

impl Packing {
    /// For a matrix whose columns form `groups` equal groups.
    ///
    /// # Errors
    /// If there is no column, `groups` does not divide `columns`, a group has more than 2^23 columns, or
    /// the tiles could not be in memory.
    pub fn new(rows: usize, columns: usize, groups: usize, shape: TileShape) -> Result<Self> {
        check_parameter(columns > 0, "the number of columns", 0.0, "at least 1")?;
        check_parameter(
            columns.is_multiple_of(groups),
            "the number of groups",
            groups as f64,
            "a divisor of the columns",
        )?;
        let packing = Self { rows, groups, group_columns: columns / groups, shape };
        check_parameter(
            packing.group_columns <= MAX_GROUP_COLUMNS,
            "a group's columns",
            packing.group_columns as f64,
            "at most 2^23",
        )?;
        let band_len = product(groups * packing.tiles_per_group(), packing.tile_len())?;
        product(band_len, rows.div_ceil(shape.rows))?;
        Ok(packing)
    }

    /// The number of bytes in one tile.
    pub fn tile_len(&self) -> usize {
        self.shape.rows * self.shape.columns
    }

    /// The number of tiles.
    pub fn tile_count(&self) -> usize {
        self.rows.div_ceil(self.shape.rows) * self.groups * self.tiles_per_group()
    }

    /// The number of bytes in all tiles.
    pub fn tiles_len(&self) -> usize {
        self.tile_count() * self.tile_len()
    }

    /// The number of row sums: for each group, one per row.
    pub fn row_sums_len(&self) -> usize {
        self.groups * self.rows
    }

    pub(crate) fn tiles_per_group(&self) -> usize {
        self.group_columns.div_ceil(self.shape.columns)
    }

    /// Where an element lies among all tiles; `None` outside the matrix.
    pub fn addr(&self, row: usize, column: usize) -> Option<usize> {
        let TileShape { rows, columns, .. } = self.shape;
        let group = column / self.group_columns;
        let column = column % self.group_columns;
        if row >= self.rows || group >= self.groups {
            return None;
        }
        let strip = row / rows * self.groups + group;
        let tile = strip * self.tiles_per_group() + column / columns;
        Some(tile * self.tile_len() + row % rows * columns + column % columns)
    }

    /// What a tile holds; `None` past the last.
    pub fn tile(&self, index: usize) -> Option<Tile> {
        let TileShape { rows, columns, interleave } = self.shape;
        if index >= self.tile_count() {
            return None;
        }
        // A strip is the tiles of one group in one band of rows.
        let strip = index / self.tiles_per_group();
        let group = strip % self.groups;
        let top = strip / self.groups * rows;
        let height = rows.min(self.rows - top);
        let start_in_group = index % self.tiles_per_group() * columns;
        let left = group * self.group_columns + start_in_group;
        let width = columns.min(self.group_columns - start_in_group);
        let padded_width = width.next_multiple_of(interleave);
        Some(Tile { rows: top..top + height, columns: left..left + width, group, padded_width })
    }

    /// The used part of each tile, as text.
    ///
    /// # Errors
    /// If the length of `tiles` is not [`tiles_len`](Self::tiles_len).
    pub fn display<'a>(&self, tiles: &'a [u8]) -> Result<impl fmt::Display + use<'a>> {
        check_length("tiles", tiles.len(), self.tiles_len())?;
        Ok(Printed { packing: *self, tiles })
    }
}

struct Printed<'a> {
    packing: Packing,
    tiles: &'a [u8],
}

impl fmt::Display for Printed<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { packing, tiles } = self;
        for (index, bytes) in tiles.chunks(packing.tile_len()).enumerate() {
            let Tile { rows, columns, group, padded_width } = packing.tile(index).ok_or(fmt::Error)?;
            writeln!(formatter, "tile {index}: rows {rows:?}, columns {columns:?}, group {group}")?;
            for row in bytes.chunks(packing.shape.columns).take(rows.len()) {
                for byte in &row[..padded_width] {
                    write!(formatter, "{byte:4}")?;
                }
                writeln!(formatter)?;
            }
        }
        Ok(())
    }
}
