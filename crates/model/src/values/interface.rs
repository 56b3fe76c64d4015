//! What all values answer, and what they are given to do so.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use fewbits::Executor;

use super::needs::{Needs, length};
use crate::base::{Buffer, Float, Floats, Place, Result};

/// A tensor's values, counted with the last axis fastest. A range may start and end anywhere, but is never empty.
pub(crate) trait Values: Send + Sync + RefUnwindSafe {
    fn shape(&self) -> &[u64];

    /// The type that [`read`](Self::read) gives.
    fn float(&self) -> Float;

    /// Ranges that start and end on multiples of this cost least. It is 1 where any will do.
    fn grain(&self) -> u64;

    /// Adds the source bytes that a range is made from. Those of a range cover those of any range inside it.
    fn needs(&self, range: &Range<u64>, needs: &mut Needs);

    /// The floats of a range, borrowed from `input` if they lie there as they are, and else made in `room`.
    fn read<'a>(&self, range: &Range<u64>, input: &Input<'a>, room: &'a mut Room) -> Result<Floats<'a>>;

    fn count(&self) -> u64 {
        self.shape().iter().product()
    }

    /// The values that these are the transpose of, if they were made so.
    fn transposed_from(&self) -> Option<&SharedValues> {
        None
    }
}

pub(crate) type SharedValues = Arc<dyn Values>;

/// The source bytes that were needed.
pub(crate) struct Input<'a> {
    /// For each array, the offset of the bytes in it, and the bytes.
    spans: BTreeMap<Place, (u64, &'a [u8])>,
    pub executor: Executor,
}

impl<'a> Input<'a> {
    pub fn new(executor: Executor) -> Self {
        Self { spans: BTreeMap::new(), executor }
    }

    /// `bytes` start at `offset` in their array, and at the start of a [`Buffer`].
    pub fn insert(&mut self, array: Place, offset: u64, bytes: &'a [u8]) {
        self.spans.insert(array, (offset, bytes));
    }

    /// Some of the bytes that were asked for with [`Needs::add`]. They are aligned to the array's elements.
    pub fn bytes(&self, array: Place, wanted: &Range<u64>) -> &'a [u8] {
        let (offset, bytes) = self.spans[&array];
        &bytes[(wanted.start - offset) as usize..][..length(wanted)]
    }
}

/// A stack of buffers, as deep as values wrap each other. It is kept from chunk to chunk.
#[derive(Default)]
pub(crate) struct Room {
    top: Buffer,
    /// The address of the values that `top` has a range of, and that range, if they asked for it to be noted.
    holds: Option<(usize, Range<u64>)>,
    rest: Option<Box<Self>>,
    aside: Option<Box<Self>>,
}

impl Room {
    /// One buffer, and the room that is left to hand on.
    pub fn split(&mut self) -> (&mut Buffer, &mut Self) {
        self.holds = None;
        (&mut self.top, self.rest.get_or_insert_default())
    }

    /// The floats that `make` gives a range of `values`. The tasks of a round ask in turn, and only the first pays.
    pub fn once<V: Values>(
        &mut self,
        values: &V,
        range: &Range<u64>,
        make: impl FnOnce(&mut [f32], &mut Self) -> Result<()>,
    ) -> Result<&[f32]> {
        let wanted = Some((std::ptr::from_ref(values).addr(), range.clone()));
        if self.holds != wanted {
            let (buffer, rest) = self.split();
            make(buffer.resize(length(range)), rest)?;
            self.holds = wanted;
        }
        Ok(self.top.view())
    }

    /// Two rooms, for values that are needed at the same time.
    pub fn fork(&mut self) -> [&mut Self; 2] {
        [self.rest.get_or_insert_default(), self.aside.get_or_insert_default()]
    }
}
