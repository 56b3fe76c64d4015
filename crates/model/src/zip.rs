//! A folder as one zip archive, stored and not compressed, so that every byte's place is known beforehand.

use crc32fast::Hasher;

use crate::OutputFile;
use crate::plan::Literal;
use crate::step::Regions;

/// In a 32-bit field, this says that the number is in the zip64 record.
const IN_ZIP64: u64 = u32::MAX as u64;
/// 1 January 1980, the earliest date there is: an output holds no time.
const DATE: u64 = 1 << 5 | 1;
const NAMES_ARE_UTF8: u64 = 1 << 11;

#[derive(Clone)]
pub(crate) struct Archive {
    entries: Vec<Entry>,
    /// Where the entries end and their directory starts.
    directory: u64,
}

#[derive(Clone)]
struct Entry {
    file: OutputFile,
    header: u64,
    data: u64,
}

impl Archive {
    pub fn new(files: &[OutputFile]) -> Self {
        let mut position = 0;
        let entries = files.iter().map(|file| {
            let mut entry = Entry { file: file.clone(), header: position, data: 0 };
            entry.data = position + entry.local_header(0).len() as u64;
            position = entry.data + file.size;
            entry
        });
        Self { entries: entries.collect(), directory: position }
    }

    pub fn size(&self) -> u64 {
        self.directory + self.directory(&self.checksums()).len() as u64
    }

    /// What [`absorb`](Self::absorb) starts from.
    pub fn checksums(&self) -> Vec<u32> {
        vec![0; self.entries.len()]
    }

    /// Moves writes to the folder's files into the archive. Each byte is written once and a CRC is linear, so a
    /// region's share only depends on how much follows it.
    pub fn absorb(&self, writes: &mut Regions, checksums: &mut [u32]) {
        for (extent, bytes) in writes.iter_mut() {
            let entry = &self.entries[extent.file];
            let mut share = Hasher::new();
            share.update(bytes);
            share.combine(&Hasher::new_with_initial_len(
                0,
                entry.file.size - extent.offset - extent.len as u64,
            ));
            checksums[extent.file] ^= share.finalize();
            (extent.file, extent.offset) = (0, entry.data + extent.offset);
        }
    }

    /// Everything but the files' data.
    pub fn frame(&self, checksums: &[u32]) -> Vec<Literal> {
        let headers = self
            .entries
            .iter()
            .zip(checksums)
            .map(|(entry, &crc)| Literal::at(entry.header, entry.local_header(crc)));
        headers.chain([Literal::at(self.directory, self.directory(checksums))]).collect()
    }

    fn directory(&self, checksums: &[u32]) -> Vec<u8> {
        let mut bytes: Vec<u8> =
            self.entries.iter().zip(checksums).flat_map(|(entry, &crc)| entry.listing(crc)).collect();
        let (count, start, size) = (self.entries.len() as u64, self.directory, bytes.len() as u64);
        if start >= IN_ZIP64 || count >= 0xffff {
            let end = [(8, 44), (2, 45), (2, 45), (8, 0), (8, count), (8, count), (8, size), (8, start)];
            bytes.extend(record(b"PK\x06\x06", &end));
            bytes.extend(record(b"PK\x06\x07", &[(4, 0), (8, start + size), (4, 1)]));
        }
        bytes.extend(record(b"PK\x05\x06", &[(4, 0), (2, count), (2, count), (4, size), (4, start), (2, 0)]));
        bytes
    }
}

impl Entry {
    fn local_header(&self, crc: u32) -> Vec<u8> {
        let extra = self.zip64(&[self.file.size; 2]);
        [record(b"PK\x03\x04", &self.fields(crc, &extra)), self.file.name.clone().into_bytes(), extra]
            .concat()
    }

    fn listing(&self, crc: u32) -> Vec<u8> {
        let extra = self.zip64(&[self.file.size, self.file.size, self.header]);
        let header = if extra.is_empty() { self.header } else { IN_ZIP64 };
        // Made on Unix, as a plain file that all may read; between them, no comment and one disk.
        let (maker, attributes) = ([(2, 3 << 8 | 45)], [(6, 0), (4, 0o100_644 << 16), (4, header)]);
        let fields = [&maker[..], &self.fields(crc, &extra), &attributes].concat();
        [record(b"PK\x01\x02", &fields), self.file.name.clone().into_bytes(), extra].concat()
    }

    /// What both records have: the version needed, flags, method and time, date, CRC, sizes and lengths.
    fn fields(&self, crc: u32, extra: &[u8]) -> [(usize, u64); 9] {
        let (version, size) = if extra.is_empty() { (20, self.file.size) } else { (45, IN_ZIP64) };
        let [name, extra] = [self.file.name.len(), extra.len()].map(|length| (2, length as u64));
        [
            (2, version),
            (2, NAMES_ARE_UTF8),
            (4, 0),
            (2, DATE),
            (4, crc.into()),
            (4, size),
            (4, size),
            name,
            extra,
        ]
    }

    fn zip64(&self, numbers: &[u64]) -> Vec<u8> {
        if self.file.size.max(self.header) < IN_ZIP64 {
            return Vec::new();
        }
        let fields =
            [(2, 8 * numbers.len() as u64)].into_iter().chain(numbers.iter().map(|&number| (8, number)));
        record(&[1, 0], &fields.collect::<Vec<_>>())
    }
}

/// A tag, then little-endian fields by width and value. A value that does not fit becomes all ones.
fn record(tag: &[u8], fields: &[(usize, u64)]) -> Vec<u8> {
    let field = |&(width, value): &(usize, u64)| {
        value.min(u64::MAX >> (64 - 8 * width)).to_le_bytes().into_iter().take(width)
    };
    tag.iter().copied().chain(fields.iter().flat_map(field)).collect()
}
