//! A folder as one zip archive, stored and not compressed, so that every byte's place is known beforehand.
//!
//! An archive is each file's local header and data, then a directory that lists them all again, then an end record.
//! The fields are those of PKWARE's APPNOTE.TXT, section 4.3.

use crc32fast::Hasher;

use crate::base::{Extent, Literal, OutputFile, Place, crc32};

/// In a 32-bit field, this says that the number is in the zip64 record.
const IN_ZIP64: u64 = u32::MAX as u64;
/// 1 January 1980, the earliest date there is: an output holds no time.
const DATE: u64 = 1 << 5 | 1;
const NAMES_ARE_UTF8: u64 = 1 << 11;
const PLAIN_VERSION: u64 = 20;
const ZIP64_VERSION: u64 = 45;
const MADE_ON_UNIX: u64 = 3 << 8;
/// A plain file that all may read.
const UNIX_MODE: u64 = 0o100_644;

/// The archive is the only file of its output.
const START: Place = Place::start_of(0);

#[derive(Clone)]
pub(crate) struct Archive {
    members: Vec<Member>,
    directory_offset: u64,
}

#[derive(Clone)]
struct Member {
    file: OutputFile,
    header_offset: u64,
    data_offset: u64,
}

impl Archive {
    pub fn new(files: Vec<OutputFile>) -> Self {
        let mut members = Vec::new();
        let mut position = 0;
        for file in files {
            let mut member = Member { file, header_offset: position, data_offset: 0 };
            member.data_offset = position + member.local_header(0).len() as u64;
            position = member.data_offset + member.file.size;
            members.push(member);
        }
        Self { members, directory_offset: position }
    }

    pub fn size(&self) -> u64 {
        self.directory_offset + self.directory(&self.zero_checksums()).len() as u64
    }

    /// What [`checksum_and_relocate`](Self::checksum_and_relocate) starts from.
    pub fn zero_checksums(&self) -> Vec<u32> {
        vec![0; self.members.len()]
    }

    /// Moves writes to the folder's files into the archive. Each byte is written once and a CRC is linear, so a
    /// region's share only depends on how much follows it.
    pub fn checksum_and_relocate(&self, write: Extent, bytes: &[u8], checksums: &mut [u32]) -> Extent {
        let member = &self.members[write.file];
        let following = member.file.size - write.offset - write.len as u64;
        let mut share = Hasher::new_with_initial_len(crc32(bytes), bytes.len() as u64);
        // This shifts the CRC past the bytes that follow, without needing them.
        share.combine(&Hasher::new_with_initial_len(0, following));
        checksums[write.file] ^= share.finalize();
        START.plus(member.data_offset + write.offset).extent(write.len)
    }

    /// Everything but the files' data.
    pub fn frame(&self, checksums: &[u32]) -> Vec<Literal> {
        let mut literals = Vec::new();
        for (member, &crc) in self.members.iter().zip(checksums) {
            literals
                .push(Literal { place: START.plus(member.header_offset), bytes: member.local_header(crc) });
        }
        literals.push(Literal { place: START.plus(self.directory_offset), bytes: self.directory(checksums) });
        literals
    }

    /// With the records that end the archive.
    fn directory(&self, checksums: &[u32]) -> Vec<u8> {
        let mut record = Record::default();
        for (member, &crc) in self.members.iter().zip(checksums) {
            member.list(crc, &mut record);
        }
        let count = self.members.len() as u64;
        let start = self.directory_offset;
        let size = record.0.len() as u64;
        if start >= IN_ZIP64 || count >= 0xffff {
            record.bytes(b"PK\x06\x06");
            record.u64(44); // the bytes of this record that follow
            record.u16(ZIP64_VERSION); // made by
            record.u16(ZIP64_VERSION); // needed
            record.u32(0); // this disk
            record.u32(0); // the directory's disk
            record.u64(count); // on this disk
            record.u64(count);
            record.u64(size);
            record.u64(start);

            record.bytes(b"PK\x06\x07");
            record.u32(0); // the disk of the record above
            record.u64(start + size); // its offset
            record.u32(1); // the number of disks
        }
        record.bytes(b"PK\x05\x06");
        record.u16(0); // this disk
        record.u16(0); // the directory's disk
        record.u16(count); // on this disk
        record.u16(count);
        record.u32(size);
        record.u32(start);
        record.u16(0); // the comment's length
        record.0
    }
}

impl Member {
    fn local_header(&self, crc: u32) -> Vec<u8> {
        let extra = self.zip64_extra(&[self.file.size, self.file.size]);
        let mut record = Record::default();
        record.bytes(b"PK\x03\x04");
        self.describe(crc, &extra, &mut record);
        record.bytes(self.file.name.as_bytes());
        record.bytes(&extra);
        record.0
    }

    /// Adds its entry to the directory.
    fn list(&self, crc: u32, record: &mut Record) {
        let extra = self.zip64_extra(&[self.file.size, self.file.size, self.header_offset]);
        record.bytes(b"PK\x01\x02");
        record.u16(MADE_ON_UNIX | ZIP64_VERSION);
        self.describe(crc, &extra, record);
        record.u16(0); // the comment's length
        record.u16(0); // the disk
        record.u16(0); // internal attributes
        record.u32(UNIX_MODE << 16);
        record.u32(if self.is_zip64() { IN_ZIP64 } else { self.header_offset });
        record.bytes(self.file.name.as_bytes());
        record.bytes(&extra);
    }

    /// The fields that a local header and an entry of the directory share.
    fn describe(&self, crc: u32, extra: &[u8], record: &mut Record) {
        let size = if self.is_zip64() { IN_ZIP64 } else { self.file.size };
        record.u16(if self.is_zip64() { ZIP64_VERSION } else { PLAIN_VERSION });
        record.u16(NAMES_ARE_UTF8);
        record.u16(0); // not compressed
        record.u16(0); // midnight
        record.u16(DATE);
        record.u32(crc.into());
        record.u32(size); // compressed
        record.u32(size);
        record.u16(self.file.name.len() as u64);
        record.u16(extra.len() as u64);
    }

    fn is_zip64(&self) -> bool {
        self.file.size.max(self.header_offset) >= IN_ZIP64
    }

    fn zip64_extra(&self, numbers: &[u64]) -> Vec<u8> {
        let mut record = Record::default();
        if self.is_zip64() {
            record.u16(1); // the tag of zip64
            record.u16(8 * numbers.len() as u64);
            numbers.iter().for_each(|&number| record.u64(number));
        }
        record.0
    }
}

/// Little-endian fields. A value that does not fit becomes all ones, which refers to the zip64 record.
#[derive(Default)]
struct Record(Vec<u8>);

impl Record {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn u16(&mut self, value: u64) {
        self.bytes(&u16::try_from(value).unwrap_or(u16::MAX).to_le_bytes());
    }

    fn u32(&mut self, value: u64) {
        self.bytes(&u32::try_from(value).unwrap_or(u32::MAX).to_le_bytes());
    }

    fn u64(&mut self, value: u64) {
        self.bytes(&value.to_le_bytes());
    }
}
