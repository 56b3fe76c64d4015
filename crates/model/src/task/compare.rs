//! Feeds one reading of a tensor to the encoders of several schemes, and throws their output away.

use std::sync::Arc;

use fewbits::Distortion;

use super::{Scratch, Task, Worker, bytes_of};
use crate::buffer::Buffer;
use crate::source::Place;
use crate::step::{Chunk, Regions};
use crate::{ErrorKind, Result, RunOptions};

/// Its units are the tensor's bytes.
pub(crate) struct Compare {
    pub source: Place,
    pub size: u64,
    /// Each scheme's task, unless it keeps the tensor.
    pub encoders: Vec<Option<Arc<dyn Task>>>,
    /// How many of the first values to take, if not all.
    pub sample: Option<u64>,
}

impl Task for Compare {
    fn len(&self) -> u64 {
        let Some(values) = self.sample else { return self.size };
        let samples = self.encoders.iter().flatten().filter_map(|task| task.sample(values));
        samples.map(|sample| sample.source_bytes).max().unwrap_or(0)
    }

    fn surveys(&self) -> bool {
        self.encoders.iter().flatten().any(|task| task.surveys())
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        start + 2 * size
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        input.push(self.source.file, bytes_of(self.source.offset, &chunk.range, 1));
    }

    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker> {
        let lane = |task: &Arc<dyn Task>| Lane {
            task: Arc::clone(task),
            worker: Ok(Arc::clone(task).start(options.measure(true))),
            next: 0,
            end: self
                .sample
                .map_or(task.len(), |values| task.sample(values).map_or(0, |sample| sample.units)),
        };
        Box::new(Comparing {
            lanes: self.encoders.iter().map(|task| task.as_ref().map(lane)).collect(),
            offset: self.source.offset,
            chunk_values: options.chunk_values,
            window: Vec::new(),
            input: Regions::default(),
            output: Regions::default(),
        })
    }
}

struct Lane {
    task: Arc<dyn Task>,
    /// A scheme that cannot store the tensor drops out, and the others go on.
    worker: Result<Box<dyn Worker>>,
    /// Its next unit in this pass.
    next: u64,
    end: u64,
}

struct Comparing {
    lanes: Vec<Option<Lane>>,
    /// Where the tensor starts in its file.
    offset: u64,
    chunk_values: u64,
    /// The last bytes read. Each scheme cuts its own chunks, so they stay until the slowest has had them.
    window: Vec<u8>,
    input: Regions,
    output: Regions,
}

impl Worker for Comparing {
    fn run(&mut self, chunk: &Chunk, input: &[Buffer], scratch: &mut Scratch, _: &mut Regions) -> Result<()> {
        self.window.extend_from_slice(input[0].view());
        let (read, length) = (self.offset + chunk.range.end, self.window.len());
        let offset_of = |offset: u64| length - (read - offset) as usize;
        let mut slowest = read;
        for Lane { task, worker, next, end } in
            self.lanes.iter_mut().flatten().filter(|lane| !chunk.survey || lane.task.surveys())
        {
            if chunk.range.start == 0 {
                *next = 0;
            }
            while let (Ok(running), true) = (&mut *worker, *next < *end) {
                let range = *next..task.chunk_end(*next, self.chunk_values).min(*end);
                let piece = Chunk { survey: chunk.survey, range };
                self.input.clear();
                task.reads(&piece, &mut self.input);
                // An encoder reads one run of the tensor, or nothing.
                if let Some((extent, buffer)) = self.input.iter_mut().next() {
                    let Some(bytes) = self.window[offset_of(extent.offset)..].get(..extent.len) else {
                        slowest = slowest.min(extent.offset);
                        break;
                    };
                    buffer.copy_from_slice(bytes);
                }
                self.output.clear();
                *next = piece.range.end;
                match running.run(&piece, self.input.buffers(), scratch, &mut self.output) {
                    Ok(()) => {}
                    Err(error) if error.kind() == ErrorKind::Overflow => *worker = Err(error),
                    Err(error) => return Err(error),
                }
            }
        }
        self.window.drain(..offset_of(slowest));
        Ok(())
    }

    fn measurements(&self) -> Vec<Result<Distortion>> {
        let measure = |lane: &Option<Lane>| match lane.as_ref().map(|lane| &lane.worker) {
            None => Ok(Distortion::default()),
            // A tensor that is only copied has no measurement.
            Some(Ok(worker)) => worker.measurements().pop().unwrap_or(Ok(Distortion::default())),
            Some(Err(error)) => Err(error.clone()),
        };
        self.lanes.iter().map(measure).collect()
    }
}
