//! Encodes a tensor chunk by chunk, to the bytes that encoding it whole would give.

use fewbits::blockwise::{Blockwise, Codebook, Mean, Nested, Sign};
use fewbits::{Element, Executor};

use super::parameters::Parameters;
use super::table::Table;
use crate::base::{Buffer, Error, ErrorKind, Floats, Result, RunOptions, with_slice};
use crate::scheme::method::Encoder;

/// A quantile table is made from at most this many values of a tensor.
const MAX_SAMPLES: u64 = 1 << 20;

pub(super) struct BlockwiseEncoder {
    /// For a quantile table, the dynamic one until the survey is over.
    codebook: Codebook,
    stores_codebook: bool,
    block_size: usize,
    executor: Executor,
    sampler: Option<Sampler>,
    nesting: Option<Nesting>,
    absmax: Vec<f32>,
}

impl BlockwiseEncoder {
    pub fn new(parameters: &Parameters, table: &Table, count: u64, options: RunOptions) -> Self {
        let Parameters { block_size, group_size, .. } = *parameters;
        let stride = count.div_ceil(MAX_SAMPLES);
        Self {
            codebook: table.fixed().cloned().unwrap_or_else(|| Codebook::dynamic(Sign::Signed)),
            stores_codebook: !matches!(table, Table::BuiltIn(_)),
            block_size: block_size as usize,
            executor: options.executor,
            sampler: table.fixed().is_none().then(|| Sampler { stride, samples: Vec::new() }),
            nesting: group_size.map(|group_size| Nesting {
                nested: Nested::new(group_size as usize)
                    .expect("the size was checked")
                    .with_executor(options.executor),
                group_size: group_size as usize,
                group_values: group_size * block_size,
                mean: Mean::default(),
                extremes: (group_size * block_size > options.chunk_values).then(Vec::new),
                codes: Vec::new(),
            }),
            absmax: Vec::new(),
        }
    }
}

/// A function, not a method, so that it borrows the codebook alone.
fn kernel(codebook: &Codebook, block_size: usize, executor: Executor) -> Blockwise<'_> {
    Blockwise::new(codebook, block_size).expect("the size was checked").with_executor(executor)
}

impl Encoder for BlockwiseEncoder {
    fn survey(&mut self, values: Floats<'_>, first: u64) -> Result<()> {
        let scheme = kernel(&self.codebook, self.block_size, self.executor);
        self.absmax.resize(scheme.absmax_len(values.len()), 0.0);
        with_slice!(values => scheme.absmax(values, &mut self.absmax))
            .map_err(|error| Error::from_encoder(error, first))?;
        if let Some(nesting) = &mut self.nesting {
            nesting.survey(&self.absmax, first);
        }
        if let Some(sampler) = &mut self.sampler {
            with_slice!(values => sampler.add(values, first));
        }
        Ok(())
    }

    fn encode(&mut self, values: Floats<'_>, first: u64, parts: &mut [Buffer]) -> Result<()> {
        // Samples that are nearly all zero give no table. The dynamic one, which holds zero, then stays.
        if let Some(mut sampler) = self.sampler.take()
            && let Ok(codebook) = Codebook::quantile(&mut sampler.samples)
        {
            self.codebook = codebook;
        }
        let scheme = kernel(&self.codebook, self.block_size, self.executor);
        self.absmax.resize(scheme.absmax_len(values.len()), 0.0);
        let [codes, scales @ ..] = parts else { unreachable!("the codec has parts") };
        with_slice!(values => scheme.encode(values, codes.view_mut(), &mut self.absmax))
            .map_err(|error| Error::from_encoder(error, first))?;
        match &mut self.nesting {
            None => scales[0].view_mut().copy_from_slice(&self.absmax),
            Some(nesting) => nesting.encode(&mut self.absmax, first, scales).map_err(|_| {
                ErrorKind::Overflow
                    .because("its scales are too near the largest f32 to nest; drop the option \"nested\"")
            })?,
        }
        if self.stores_codebook {
            // A short table is filled up with its last entry, which no code then refers to.
            let entries = self.codebook.entries();
            let (used, spare) = parts[parts.len() - 1].view_mut().split_at_mut(entries.len());
            used.copy_from_slice(entries);
            spare.fill(entries[entries.len() - 1]);
        }
        Ok(())
    }
}

/// Collects every `stride`-th value of a tensor.
struct Sampler {
    stride: u64,
    samples: Vec<f32>,
}

impl Sampler {
    fn add<T: Element>(&mut self, values: &[T], first: u64) {
        let skipped = first.next_multiple_of(self.stride) - first;
        // No chunk is this long, and it fits the `usize` of WebAssembly.
        let stride = self.stride.min(1 << 30) as usize;
        let indices = (skipped..values.len() as u64).step_by(stride);
        self.samples.extend(indices.map(|index| values[index as usize].widen()));
    }
}

struct Nesting {
    nested: Nested,
    group_size: usize,
    group_values: u64,
    mean: Mean,
    /// Each group's least and greatest scale, where a group is larger than a chunk.
    extremes: Option<Vec<[f32; 2]>>,
    codes: Vec<u8>,
}

impl Nesting {
    fn survey(&mut self, absmax: &[f32], first: u64) {
        self.mean.add(absmax);
        if let Some(extremes) = &mut self.extremes {
            let group = (first / self.group_values) as usize;
            extremes.resize(group + 1, [f32::INFINITY, 0.0]);
            let [low, high] = &mut extremes[group];
            for &scale in absmax {
                *low = low.min(scale);
                *high = high.max(scale);
            }
        }
    }

    /// Fills the parts `absmax`, `group_absmax` and `offset`.
    fn encode(&mut self, absmax: &mut Vec<f32>, first: u64, parts: &mut [Buffer]) -> fewbits::Result<()> {
        let [stored_codes, group_absmax, stored_offset, ..] = parts else {
            unreachable!("nested scales have three parts")
        };
        let offset = self.mean.value();
        let blocks = absmax.len();
        if let Some(extremes) = self.extremes.as_ref().filter(|_| blocks < self.group_size) {
            // The group's scale that is farthest from the offset decides how all of them are coded.
            // With it added, a piece of the group gets the codes that the whole group would.
            let [low, high] = extremes[(first / self.group_values) as usize];
            absmax.push(if offset - low > high - offset { low } else { high });
        }
        self.codes.resize(absmax.len(), 0);
        self.nested.encode(absmax, offset, &mut self.codes, group_absmax.view_mut())?;
        stored_codes.view_mut().copy_from_slice(&self.codes[..blocks]);
        stored_offset.view_mut()[0] = offset;
        // Only as a check: never write what the reader would refuse.
        self.nested.decode(&self.codes, group_absmax.view(), offset, absmax)
    }
}
