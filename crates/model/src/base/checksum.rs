//! CRC-32, as zip has it.

#[cfg(not(target_family = "wasm"))]
pub(crate) use crc32fast::hash as crc32;

/// The tables are made on first use, because their 16 kB do not compress, and a page would have to fetch them.
#[cfg(target_family = "wasm")]
pub(crate) fn crc32(bytes: &[u8]) -> u32 {
    use std::hint::black_box;
    use std::sync::LazyLock;

    use crc::{CRC_32_ISO_HDLC, Crc, Table};

    type Sliced = Crc<u32, Table<16>>;
    static CRC: LazyLock<Box<Sliced>> = LazyLock::new(|| Box::new(Sliced::new(black_box(&CRC_32_ISO_HDLC))));
    CRC.checksum(bytes)
}
