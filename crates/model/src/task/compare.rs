//! Feeds one reading of a tensor to the encoders of several schemes, and throws their output away.

use std::sync::Arc;

use fewbits::Distortion;

use super::{Scratch, Task, Worker, bytes_of};
use crate::buffer::Buffer;
use crate::source::Place;
use crate::step::{Chunk, Regions};
use crate::{ErrorKind, Result, RunOptions};

pub(crate) struct Compare {
    pub source: Place,
    pub count: u64,
    pub element_bytes: u64,
    /// Each scheme's task, unless it keeps the tensor.
    pub encoders: Vec<Option<Arc<dyn Task>>>,
}

impl Task for Compare {
    fn len(&self) -> u64 {
        self.count
    }

    fn surveys(&self) -> bool {
        self.encoders.iter().flatten().any(|task| task.surveys())
    }

    fn chunk_end(&self, start: u64, size: u64) -> u64 {
        start + size
    }

    fn reads(&self, chunk: &Chunk, input: &mut Regions) {
        input.push(self.source.file, bytes_of(self.source.offset, &chunk.range, self.element_bytes));
    }

    fn start(self: Arc<Self>, options: RunOptions) -> Box<dyn Worker> {
        let lane = |task: &Arc<dyn Task>| Lane {
            task: Arc::clone(task),
            worker: Ok(Arc::clone(task).start(options.measure(true))),
            next: 0,
        };
        Box::new(Comparing {
            lanes: self.encoders.iter().map(|task| task.as_ref().map(lane)).collect(),
            element_bytes: self.element_bytes as usize,
            chunk_values: options.chunk_values,
            window: Vec::new(),
            input: Buffer::default(),
            output: Regions::default(),
        })
    }
}

struct Lane {
    task: Arc<dyn Task>,
    /// A scheme that cannot store the tensor drops out, and the others go on.
    worker: Result<Box<dyn Worker>>,
    /// Its next value in this pass.
    next: u64,
}

struct Comparing {
    lanes: Vec<Option<Lane>>,
    element_bytes: usize,
    chunk_values: u64,
    /// The last values read. Each scheme cuts its own chunks, so they stay until the slowest has had them.
    window: Vec<u8>,
    input: Buffer,
    output: Regions,
}

impl Worker for Comparing {
    fn run(&mut self, chunk: &Chunk, input: &[Buffer], scratch: &mut Scratch, _: &mut Regions) -> Result<()> {
        self.window.extend_from_slice(input[0].view());
        let (read, length) = (chunk.range.end, self.window.len());
        let offset_of = |value: u64| length - (read - value) as usize * self.element_bytes;
        let mut slowest = read;
        for Lane { task, worker, next } in
            self.lanes.iter_mut().flatten().filter(|lane| !chunk.survey || lane.task.surveys())
        {
            if chunk.range.start == 0 {
                *next = 0;
            }
            while let (Ok(running), true) = (&mut *worker, *next < task.len()) {
                let range = *next..task.chunk_end(*next, self.chunk_values).min(task.len());
                if range.end > read {
                    slowest = slowest.min(*next);
                    break;
                }
                let bytes = &self.window[offset_of(range.start)..offset_of(range.end)];
                self.input.resize(bytes.len()).copy_from_slice(bytes);
                self.output.clear();
                *next = range.end;
                match running.run(
                    &Chunk { survey: chunk.survey, range },
                    std::slice::from_ref(&self.input),
                    scratch,
                    &mut self.output,
                ) {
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
            None => vec![Ok(Distortion::default())],
            Some(Ok(worker)) => worker.measurements(),
            Some(Err(error)) => vec![Err(error.clone())],
        };
        self.lanes.iter().flat_map(measure).collect()
    }
}
