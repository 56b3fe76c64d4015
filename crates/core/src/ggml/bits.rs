//! The ways in which blocks pack small numbers into bytes. Unpacked, each takes a byte.
//!
//! The loops have fixed lengths and are inlined into each backend's kernel, which vectorizes them.

/// The lowest bit of each byte of a word.
const LOWEST_BITS: u64 = 0x0101_0101_0101_0101;

/// Byte `i` gets the low four bits of the codes `i` and `N + i`.
#[inline(always)]
pub(super) fn write_nibbles<const N: usize>(codes: &[u8], bytes: &mut [u8; N]) {
    let codes = &codes[..2 * N];
    for i in 0..N {
        bytes[i] = (codes[i] & 15) | (codes[N + i] << 4);
    }
}

/// The reverse, which clears the other bits of the codes.
#[inline(always)]
pub(super) fn read_nibbles<const N: usize>(bytes: &[u8; N], codes: &mut [u8]) {
    let codes = &mut codes[..2 * N];
    for i in 0..N {
        let byte = bytes[i];
        codes[i] = byte & 15;
        codes[N + i] = byte >> 4;
    }
}

/// `COUNT` bits of each code, from bit `FIRST` up. Of `N` bytes, byte `i` holds those of the codes `i`, `N + i`,
/// `2 * N + i` and so on, from its low end.
pub(super) struct Field<const FIRST: usize, const COUNT: usize>;

impl<const FIRST: usize, const COUNT: usize> Field<FIRST, COUNT> {
    const MASK: u8 = (1 << COUNT) - 1;
    const PER_BYTE: usize = 8 / COUNT;

    #[inline(always)]
    pub fn write<const N: usize>(codes: &[u8], bytes: &mut [u8; N]) {
        let codes = &codes[..Self::PER_BYTE * N];
        for i in 0..N {
            let mut byte = 0;
            for place in 0..Self::PER_BYTE {
                let field = (codes[N * place + i] >> FIRST) & Self::MASK;
                byte |= field << (COUNT * place);
            }
            bytes[i] = byte;
        }
    }

    /// Sets the field in codes where it is 0 so far.
    #[inline(always)]
    pub fn add<const N: usize>(bytes: &[u8; N], codes: &mut [u8]) {
        let codes = &mut codes[..Self::PER_BYTE * N];
        for place in 0..Self::PER_BYTE {
            for i in 0..N {
                let field = (bytes[i] >> (COUNT * place)) & Self::MASK;
                codes[N * place + i] |= field << FIRST;
            }
        }
    }
}

/// Bit `i` of the little-endian `bytes` gets the fifth bit of code `i`.
#[inline(always)]
pub(super) fn write_fifth_bits(codes: &[u8], bytes: &mut [u8; 4]) {
    /// A product with this has the lowest bit of the other factor's byte `i` in bit `56 + i`.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    for (byte, eight) in bytes.iter_mut().zip(codes[..32].as_chunks().0) {
        let fifth_bits = (u64::from_le_bytes(*eight) >> 4) & LOWEST_BITS;
        *byte = (fifth_bits.wrapping_mul(GATHER) >> 56) as u8;
    }
}

/// Sets those bits in codes that have only their low four so far.
#[inline(always)]
pub(super) fn add_fifth_bits(bytes: &[u8; 4], codes: &mut [u8]) {
    // Each code tests a copy of its byte, because simd128 cannot shift each lane by a count of its own.
    let copies: [u8; 32] = bytemuck::must_cast(each!(i in 4 => [bytes[i]; 8]));
    for (i, code) in codes[..32].iter_mut().enumerate() {
        *code |= if copies[i] & (1 << (i % 8)) == 0 { 0 } else { 16 };
    }
}

/// Turns 32 signed bytes into codes that count from -128, or back.
#[inline(always)]
pub(super) fn flip_signs(from: &[u8], to: &mut [u8]) {
    // As words: an array of bytes would be taken apart, and put together again byte by byte.
    let words: [u64; 4] = bytemuck::pod_read_unaligned(&from[..32]);
    let flipped = each!(i in 4 => words[i] ^ (LOWEST_BITS << 7));
    to[..32].copy_from_slice(bytemuck::bytes_of(&flipped));
}
