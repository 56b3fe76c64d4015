//! What a quantized tensor decodes to.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Input, Room, Values};
use super::needs::{Needs, cover, length};
use crate::base::{Error, Float, Floats, Place, Result};
use crate::scheme::{Codec, Parts, decode_finite};

pub(crate) struct Decoded {
    pub codec: Arc<dyn Codec>,
    /// One for each of the codec's parts.
    pub arrays: Vec<Place>,
    pub shape: Vec<u64>,
}

impl Decoded {
    /// A codec only decodes whole units, of which the tensor's last may be short.
    fn in_whole_units(&self, range: &Range<u64>) -> Range<u64> {
        let whole = cover(range, self.codec.unit());
        whole.start..whole.end.min(self.count())
    }

    /// The bytes of each part that hold some whole units.
    fn byte_ranges(&self, units: &Range<u64>) -> Vec<(Place, Range<u64>)> {
        let parts = self.codec.parts();
        let elements = self.codec.elements(units);
        let bytes = parts.iter().zip(&elements).map(|(part, elements)| part.bytes_of(elements));
        self.arrays.iter().copied().zip(bytes).collect()
    }
}

impl Values for Decoded {
    fn shape(&self) -> &[u64] {
        &self.shape
    }

    fn float(&self) -> Float {
        Float::F32
    }

    fn grain(&self) -> u64 {
        self.codec.unit()
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        for (array, bytes) in self.byte_ranges(&self.in_whole_units(range)) {
            needs.add(array, bytes);
        }
    }

    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>> {
        let whole = self.in_whole_units(range);
        let (buffer, room) = room.split();
        let (scratch, _) = room.split();
        let values = buffer.resize::<f32>(length(&whole));
        // The codec may have borders of its own, as between groups of nested scales.
        let mut start = whole.start;
        while start < whole.end {
            let piece = start..self.codec.chunk_end(start, whole.end - start).min(whole.end);
            let parts = Parts(
                self.byte_ranges(&piece).iter().map(|(array, bytes)| input.bytes(*array, bytes)).collect(),
            );
            let target = &mut values[(start - whole.start) as usize..][..length(&piece)];
            decode_finite(&*self.codec, &parts, target, scratch, input.executor)
                .map_err(|error| Error::from_decoder(error, start))?;
            start = piece.end;
        }
        Ok(Floats::F32(&values[(range.start - whole.start) as usize..][..length(range)]))
    }
}
