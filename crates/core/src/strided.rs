//! The strided packing of Caffe2 and CNTK.
//!
//! With Q little-endian words, the code of value `i` lies in word `i mod Q`, in slot `i div Q` from the
//! low end. So sixteen neighbouring values go to the same slot of sixteen neighbouring words, and
//! vectors need no shuffle.

use crate::simd::{LANE_NUMBERS, LANES, Simd, Writer, store_some};

/// `count` codes of `bits` bits, at most 32, in words of 1, 4 or 8 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Strided {
    pub count: usize,
    pub bits: u32,
    pub word_bytes: usize,
}

pub(crate) trait CodeSource<S: Simd> {
    /// The codes of the sixteen values from `start`, which with `WHOLE` all exist. Lanes past the last
    /// value may hold anything.
    fn codes<const WHOLE: bool>(&self, simd: S, start: usize) -> S::I32;
}

pub(crate) trait CodeSink<S: Simd> {
    /// Takes the codes of the next `count` values.
    fn take(&mut self, simd: S, count: usize, codes: S::I32);
}

impl Strided {
    #[inline(always)]
    pub fn slots(self) -> usize {
        8 * self.word_bytes / self.bits as usize
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        self.count.div_ceil(self.slots())
    }

    /// The bytes that hold one slot of a word, and the slot's shift in them.
    #[inline(always)]
    fn place(self, slot: usize) -> (core::ops::Range<usize>, usize) {
        let bit = slot * self.bits as usize;
        (bit / 8..(bit + self.bits as usize).div_ceil(8), bit % 8)
    }

    /// The definition of packing.
    #[inline(always)]
    pub fn pack(self, packed: &mut [u8], code: impl Fn(usize) -> u32) {
        packed.fill(0);
        for (slot, first) in (0..self.count).step_by(self.words()).enumerate() {
            let (bytes, shift) = self.place(slot);
            for (word, index) in packed.chunks_exact_mut(self.word_bytes).zip(first..self.count) {
                for (byte, bits) in word[bytes.clone()].iter_mut().zip((code(index) << shift).to_le_bytes()) {
                    *byte |= bits;
                }
            }
        }
    }

    /// The definition of unpacking.
    #[inline(always)]
    pub fn unpack(self, packed: &[u8], mut take: impl FnMut(usize, u32)) {
        for (slot, first) in (0..self.count).step_by(self.words()).enumerate() {
            let (bytes, shift) = self.place(slot);
            for (word, index) in packed.chunks_exact(self.word_bytes).zip(first..self.count) {
                let little_endian = word[bytes.clone()].iter();
                let bits = little_endian.rfold(0, |high, &byte| (high << 8) | u32::from(byte));
                take(index, (bits >> shift) & self.mask());
            }
        }
    }

    #[inline(always)]
    fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// A word of 8 bytes is two lanes of 32 bits, and no code lies across them.
    #[inline(always)]
    fn slots_per_lane(self) -> usize {
        8 * self.word_bytes.min(4) / self.bits as usize
    }

    /// Fills sixteen words at a time.
    #[inline(always)]
    pub fn pack_vectors<S: Simd>(self, simd: S, packed: &mut [u8], source: &impl CodeSource<S>) {
        // Sixteen single-lane words whose every slot is in use need no test for the end.
        let full_words = self.count.saturating_sub((self.slots() - 1) * self.words());
        let full_groups = if self.word_bytes == 8 { 0 } else { full_words / LANES };
        let group_bytes = LANES * self.word_bytes;
        let (front, back) = packed.split_at_mut(full_groups * group_bytes);
        if self.word_bytes == 1 && self.slots_per_lane() == 1 {
            // Where a code is a byte, the loop over slots would cost more than the codes do.
            for (group, target) in front.as_chunks_mut().0.iter_mut().enumerate() {
                *target = simd.to_array_u8(simd.narrow(source.codes::<true>(simd, group * LANES)));
            }
        } else {
            self.pack_full_groups(simd, front, source);
        }
        self.pack_last_groups(simd, full_groups, back, source);
    }

    #[inline(always)]
    fn pack_full_groups<S: Simd>(self, simd: S, packed: &mut [u8], source: &impl CodeSource<S>) {
        let words = self.words();
        let slots = self.slots_per_lane();
        for (group, target) in packed.chunks_exact_mut(LANES * self.word_bytes).enumerate() {
            let mut lanes = source.codes::<true>(simd, group * LANES);
            for slot in 1..slots {
                let codes = source.codes::<true>(simd, group * LANES + slot * words);
                lanes = lanes | simd.shift_left(codes, slot as u32 * self.bits);
            }
            self.store(simd, lanes, 0, target);
        }
    }

    /// Those from `first` on, whose slots past the last value get zeros.
    #[inline(always)]
    fn pack_last_groups<S: Simd>(
        self,
        simd: S,
        first: usize,
        packed: &mut [u8],
        source: &impl CodeSource<S>,
    ) {
        let words = self.words();
        let slots = self.slots_per_lane();
        for (group, target) in (first..).zip(packed.chunks_mut(LANES * self.word_bytes)) {
            let mut start = group * LANES;
            for half in 0..self.word_bytes.div_ceil(4) {
                let mut lanes = simd.splat_i32(0);
                for slot in 0..slots as u32 {
                    if start >= self.count {
                        break;
                    }
                    let mut codes = source.codes::<false>(simd, start);
                    let remaining = self.count - start;
                    if remaining < LANES {
                        // The difference is negative in the lanes that have a value, and its sign becomes their mask.
                        let past_end = simd.load_i32(&LANE_NUMBERS) - simd.splat_i32(remaining as i32);
                        codes = codes & simd.shift_right(past_end, 31);
                    }
                    lanes = lanes | simd.shift_left(codes, slot * self.bits);
                    start += words;
                }
                self.store(simd, lanes, half, target);
            }
        }
    }

    /// A word of 8 bytes is stored a `half` at a time.
    #[inline(always)]
    fn store<S: Simd>(self, simd: S, lanes: S::I32, half: usize, target: &mut [u8]) {
        match self.word_bytes {
            1 => store_some(simd.to_array_u8(simd.narrow(lanes)), target),
            4 => store_some::<u8, 64>(bytemuck::must_cast(simd.to_array_i32(lanes)), target),
            _ => {
                for (word, lane) in target.chunks_exact_mut(8).zip(simd.to_array_i32(lanes)) {
                    word[4 * half..][..4].copy_from_slice(&lane.to_le_bytes());
                }
            }
        }
    }

    /// For unpacking `total` values, where each slot of each row has an end of its own.
    pub fn writer<'a>(self, total: usize) -> Writer<'a> {
        Writer::in_rows(total, if self.count.is_multiple_of(self.words()) { self.words() } else { 1 })
    }

    /// Goes over the words once for each slot, so that the values come in order.
    #[inline(always)]
    pub fn unpack_vectors<S: Simd>(self, simd: S, packed: &[u8], sink: &mut impl CodeSink<S>) {
        match self.word_bytes {
            1 => self.unpack_words::<S, 1>(simd, packed.as_chunks().0, sink),
            4 => self.unpack_words::<S, 4>(simd, packed.as_chunks().0, sink),
            _ => self.unpack_words::<S, 8>(simd, packed.as_chunks().0, sink),
        }
    }

    #[inline(always)]
    fn unpack_words<S: Simd, const N: usize>(self, simd: S, words: &[[u8; N]], sink: &mut impl CodeSink<S>) {
        for (slot, first) in (0..self.count).step_by(words.len()).enumerate() {
            let (whole, rest) = words[..words.len().min(self.count - first)].as_chunks();
            let bit = slot * self.bits as usize;
            for words in whole {
                sink.take(simd, LANES, self.codes_at(simd, words, bit));
            }
            if !rest.is_empty() {
                let mut words = [[0; N]; LANES];
                words[..rest.len()].copy_from_slice(rest);
                sink.take(simd, rest.len(), self.codes_at(simd, &words, bit));
            }
        }
    }

    /// The code that starts at this bit of each word.
    #[inline(always)]
    fn codes_at<S: Simd, const N: usize>(self, simd: S, words: &[[u8; N]; LANES], bit: usize) -> S::I32 {
        let lanes = match N {
            1 => simd.widen_u8(simd.load_u8(&words.as_flattened().as_chunks().0[0])),
            4 => simd.load_i32(&bytemuck::pod_read_unaligned(words.as_flattened())),
            _ => simd.load_i32(&words.map(|word| i32::from_le_bytes(word.as_chunks().0[bit / 32]))),
        };
        simd.shift_right_unsigned(lanes, bit as u32 % 32) & simd.splat_i32(self.mask().cast_signed())
    }
}
