//! What a running job keeps for one of its outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::base::{Literal, Regions, Report};
use crate::container::zip::Archive;
use crate::task::{Concern, Measurement, Schedule};

pub(super) struct Ledger {
    schedule: Arc<Schedule>,
    zip: Option<Zip>,
    /// The number of its first file among those of all outputs.
    first_file: usize,
    /// For each tensor of the report, one for each of its tasks, or none if nothing was measured.
    pub measurements: Vec<Vec<Measurement>>,
    /// The tensors that each is about, by their indices in the report.
    pub concerns: BTreeMap<Concern, BTreeSet<usize>>,
}

/// An archive that is being written.
struct Zip {
    archive: Archive,
    checksums: Vec<u32>,
}

impl Ledger {
    pub fn new(schedule: Arc<Schedule>, archive: Option<Archive>, first_file: usize) -> Self {
        Self {
            zip: archive.map(|archive| Zip { checksums: archive.zero_checksums(), archive }),
            first_file,
            measurements: vec![Vec::new(); schedule.report.tensors.len()],
            concerns: BTreeMap::new(),
            schedule,
        }
    }

    pub fn tensor_name(&self, tensor: usize) -> &str {
        &self.schedule.report.tensors[tensor].name
    }

    /// Moves the writes from number `first` on from their places in the schedule to those that a driver sees.
    pub fn relocate(&mut self, writes: &mut Regions, first: usize) {
        for (extent, bytes) in writes.iter_mut().skip(first) {
            if let Some(Zip { archive, checksums }) = &mut self.zip {
                *extent = archive.checksum_and_relocate(*extent, bytes, checksums);
            }
            extent.file += self.first_file;
        }
    }

    /// Adds the bytes that no task writes.
    pub fn close(&mut self, writes: &mut Regions) {
        let first = writes.len();
        for Literal { place, bytes } in &self.schedule.literals {
            writes.put(*place, bytes);
        }
        self.relocate(writes, first);
        let Some(Zip { archive, checksums }) = &self.zip else { return };
        for Literal { mut place, bytes } in archive.frame(checksums) {
            place.file = self.first_file;
            writes.put(place, &bytes);
        }
    }

    /// The plan's, with what was measured, and with the warnings that only the data could give.
    pub fn into_report(self) -> Report {
        let mut report = self.schedule.report.clone();
        for (concern, tensors) in &self.concerns {
            let warning = concern.warning(tensors.iter().map(|&tensor| &report.tensors[tensor].name));
            report.warnings.push(warning);
        }
        if let Some(zip) = &self.zip {
            report = report.into_one_file(zip.archive.size());
        }
        // Outside a comparison a tensor's tasks are those of its experts.
        let total = |of_tensor: Vec<Measurement>| {
            of_tensor.into_iter().flatten().flatten().reduce(|mut total, distortion| {
                total += distortion;
                total
            })
        };
        report.with_accuracy(self.measurements.into_iter().map(total))
    }
}
