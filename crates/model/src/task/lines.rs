//! Joins what is encoded band by band into the whole lines that an output wants. It is held until the last band, since
//! to write each piece to its place would be slow.

use crate::base::{Buffer, Place};

/// A part that comes as a piece of each line, and then as the next piece of each.
#[derive(Clone, Copy)]
pub(crate) struct Lines {
    pub start: Place,
    pub count: u64,
    /// The last pieces may reach past it, and are cut.
    pub line_bytes: u64,
    pub piece_bytes: u64,
}

impl Lines {
    /// `pieces` are whole ones, from `offset` in their part on.
    pub(super) fn put(&self, offset: u64, pieces: &[u8], held: &mut Buffer) {
        let [count, line_bytes, piece_bytes] =
            [self.count, self.line_bytes, self.piece_bytes].map(|size| size as usize);
        let held = held.resize::<u8>(count * line_bytes);
        let first = (offset / self.piece_bytes) as usize;
        let (mut line, mut along) = (first % count, first / count * piece_bytes);
        for piece in pieces.chunks_exact(piece_bytes) {
            let length = piece_bytes.min(line_bytes - along);
            held[line * line_bytes + along..][..length].copy_from_slice(&piece[..length]);
            line += 1;
            if line == count {
                (line, along) = (0, along + piece_bytes);
            }
        }
    }
}
