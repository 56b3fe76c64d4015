//! The place of a tensor that a caller writes itself, as calibration does.

use fewbits::ggml::BlockType;

use crate::base::{Extent, Float, Place};
use crate::container::gguf::TensorType;
use crate::task::{Purpose, Schedule, Target, Task};

/// Where one tensor lies in a GGUF output, and in what form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub(super) output: usize,
    /// Its index in the output's report.
    pub(super) tensor: usize,
    start: Place,
    block: Option<BlockType>,
}

impl Slot {
    /// The type of its blocks. Without one it is in F32.
    pub fn block(&self) -> Option<BlockType> {
        self.block
    }

    /// Where `len` of its bytes go, from `offset` on.
    pub fn extent(&self, offset: u64, len: usize) -> Extent {
        self.start.plus(offset).extent(len)
    }

    /// `first_file` is the number of the output's first among those of a job.
    pub(super) fn find(schedule: &Schedule, output: usize, first_file: usize, name: &str) -> Option<Self> {
        let tensor = schedule
            .report
            .tensors
            .iter()
            .position(|line| line.stored_as.as_ref().unwrap_or(&line.name) == name)?;
        let mut readings = schedule.readings.iter().filter(|reading| reading.tensor == tensor);
        let (only, None) = (readings.next()?, readings.next()) else { return None };
        let (target, block) = match &only.tasks()[0] {
            Task::Copy(copy) if copy.float == Some(Float::F32) => (copy.target, None),
            Task::Convert(convert) if convert.float == Float::F32 => (convert.target, None),
            Task::Encode(encode) => {
                let Purpose::Store(targets) = &encode.purpose else { return None };
                let &[Target::Bytes(target)] = &targets[..] else { return None };
                let scheme = schedule.report.tensors[tensor].scheme.as_deref()?;
                (target, Some(BlockType::all().find(|&block| TensorType::of_block(block).name == scheme)?))
            }
            _ => return None,
        };
        Some(Self { output, tensor, start: Place { file: first_file + target.file, ..target }, block })
    }
}
