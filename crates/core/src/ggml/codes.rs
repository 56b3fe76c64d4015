//! Where a block keeps its codes. Unpacked, they take a byte each.
//!
//! The loops have fixed lengths and are inlined into each backend's kernel, which vectorizes them.

use super::BlockType::{self, *};

const LOWEST_BITS: u64 = 0x0101_0101_0101_0101;

#[inline(always)]
pub(super) fn pack(block: BlockType, codes: &[u8], bytes: &mut [u8]) {
    match block {
        Q8_0 => flip_signs(codes, &mut bytes[2..]),
        Q4_0 | IQ4_NL => join_nibbles::<16>(codes, &mut bytes[2..]),
        Q4_1 => join_nibbles::<16>(codes, &mut bytes[4..]),
        Q5_0 | Q5_1 => {
            let (high, low) = bytes[block.bytes() - 20..].split_at_mut(4);
            join_nibbles::<16>(codes, low);
            for (high, eight) in high.iter_mut().zip(codes[..32].as_chunks().0) {
                // The product has the lowest bit of byte i in bit 56 + i.
                let fifth_bits = u64::from_le_bytes(*eight) >> 4 & LOWEST_BITS;
                *high = (fifth_bits.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
            }
        }
        Q4_K | Q5_K => {
            for pair in 0..4 {
                join_nibbles::<32>(&codes[64 * pair..], &mut bytes[block.bytes() - 128 + 32 * pair..]);
            }
            if block == Q5_K {
                join_high_bits::<1>(codes, &mut bytes[16..]);
            }
        }
        Q6_K => {
            for half in 0..2 {
                join_nibbles::<64>(&codes[128 * half..], &mut bytes[64 * half..]);
                join_high_bits::<2>(&codes[128 * half..], &mut bytes[128 + 32 * half..]);
            }
        }
    }
}

#[inline(always)]
pub(super) fn unpack(block: BlockType, bytes: &[u8], codes: &mut [u8]) {
    match block {
        Q8_0 => flip_signs(&bytes[2..], codes),
        Q4_0 | IQ4_NL => split_nibbles::<16>(&bytes[2..], codes),
        Q4_1 => split_nibbles::<16>(&bytes[4..], codes),
        Q5_0 | Q5_1 => {
            let (high, low) = bytes[block.bytes() - 20..].split_at(4);
            split_nibbles::<16>(low, codes);
            // Tested in bytes, because simd128 cannot shift each lane by a count of its own.
            let spread: [u8; 32] = bytemuck::must_cast([0, 1, 2, 3].map(|i| [high[i]; 8]));
            for (i, code) in codes[..32].iter_mut().enumerate() {
                *code |= if spread[i] & 1 << (i % 8) == 0 { 0 } else { 16 };
            }
        }
        Q4_K | Q5_K => {
            for pair in 0..4 {
                split_nibbles::<32>(&bytes[block.bytes() - 128 + 32 * pair..], &mut codes[64 * pair..]);
            }
            if block == Q5_K {
                add_high_bits::<1>(&bytes[16..], codes);
            }
        }
        Q6_K => {
            for half in 0..2 {
                split_nibbles::<64>(&bytes[64 * half..], &mut codes[128 * half..]);
                add_high_bits::<2>(&bytes[128 + 32 * half..], &mut codes[128 * half..]);
            }
        }
    }
}

/// Between signed levels and codes that count from -128.
#[inline(always)]
fn flip_signs(from: &[u8], to: &mut [u8]) {
    // As words: an array of bytes would be taken apart, and put together again byte by byte.
    let words: [u64; 4] = bytemuck::pod_read_unaligned(&from[..32]);
    to[..32].copy_from_slice(bytemuck::bytes_of(&each!(i in 4 => words[i] ^ LOWEST_BITS << 7)));
}

/// Byte `i` of `N` gets the low four bits of the codes `i` and `N + i`.
#[inline(always)]
fn join_nibbles<const N: usize>(codes: &[u8], bytes: &mut [u8]) {
    let (codes, bytes) = (&codes[..2 * N], &mut bytes[..N]);
    for i in 0..N {
        bytes[i] = codes[i] & 15 | codes[N + i] << 4;
    }
}

#[inline(always)]
fn split_nibbles<const N: usize>(bytes: &[u8], codes: &mut [u8]) {
    let (codes, bytes) = (&mut codes[..2 * N], &bytes[..N]);
    for i in 0..N {
        (codes[i], codes[N + i]) = (bytes[i] & 15, bytes[i] >> 4);
    }
}

/// Byte `i` of 32 gets the `BITS` bits above the nibble of the codes `i`, `32 + i`, `64 + i` and so on.
#[inline(always)]
fn join_high_bits<const BITS: usize>(codes: &[u8], bytes: &mut [u8]) {
    let (codes, bytes) = (&codes[..256 / BITS], &mut bytes[..32]);
    bytes.fill(0);
    for field in 0..8 / BITS {
        for i in 0..32 {
            bytes[i] |= codes[32 * field + i] >> 4 << (BITS * field);
        }
    }
}

#[inline(always)]
fn add_high_bits<const BITS: usize>(bytes: &[u8], codes: &mut [u8]) {
    let (codes, bytes) = (&mut codes[..256 / BITS], &bytes[..32]);
    for field in 0..8 / BITS {
        for i in 0..32 {
            codes[32 * field + i] |= (bytes[i] >> (BITS * field) & ((1 << BITS) - 1)) << 4;
        }
    }
}
