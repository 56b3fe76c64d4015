//! Steps: the bytes to read, and the bytes to write.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::buffer::Buffer;
use crate::plan::Schedule;

/// A run of bytes in one of the source files, or in one of the output files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Extent {
    /// The file's place among the source files, or in the report's [`files`](crate::Report::files).
    pub file: usize,
    /// Where the bytes start.
    pub offset: u64,
    /// How many there are.
    pub len: usize,
}

/// One piece of a job, with its buffers. It is meant to be reused, so that a running job does not
/// allocate them again; with three or more, reading, encoding and writing can overlap.
#[derive(Debug, Default)]
pub struct Step {
    pub(crate) position: Option<Position>,
    pub(crate) input: Regions,
    pub(crate) output: Regions,
}

#[derive(Clone, Debug)]
pub(crate) struct Position {
    /// How many steps came before.
    pub number: u64,
    /// One past the last task for the step that writes the header.
    pub task: usize,
    pub chunk: Chunk,
}

/// Some of a task's units, in one of its passes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Chunk {
    /// The pass that only looks at the values.
    pub survey: bool,
    pub range: Range<u64>,
}

impl Chunk {
    pub fn len(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }
}

impl Step {
    /// An empty step, for [`Steps::advance`] to set.
    pub fn new() -> Self {
        Self::default()
    }

    /// The source bytes that the step needs, each with the buffer to read them into.
    pub fn reads(&mut self) -> impl Iterator<Item = (Extent, &mut [u8])> {
        self.input.iter_mut().map(|(extent, buffer)| (*extent, buffer))
    }

    /// The output bytes that [`Job::run`](crate::Job::run) made of them. Over a whole job, each byte of the
    /// output is written exactly once, and the header last.
    pub fn writes(&self) -> impl Iterator<Item = (Extent, &[u8])> {
        self.output.extents.iter().copied().zip(self.output.buffers.iter().map(Buffer::view))
    }
}

/// Extents with their bytes. Buffers past the last extent wait to be used again.
#[derive(Debug, Default)]
pub(crate) struct Regions {
    extents: Vec<Extent>,
    buffers: Vec<Buffer>,
}

impl Regions {
    pub fn push(&mut self, file: usize, bytes: Range<u64>) -> &mut Buffer {
        let (index, len) = (self.extents.len(), (bytes.end - bytes.start) as usize);
        self.extents.push(Extent { file, offset: bytes.start, len });
        if index == self.buffers.len() {
            self.buffers.push(Buffer::default());
        }
        self.buffers[index].resize::<u8>(len);
        &mut self.buffers[index]
    }

    pub fn put(&mut self, file: usize, offset: u64, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.push(file, offset..offset + bytes.len() as u64).view_mut().copy_from_slice(bytes);
        }
    }

    pub fn pop(&mut self) -> Option<Extent> {
        self.extents.pop()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&mut Extent, &mut [u8])> {
        self.extents.iter_mut().zip(self.buffers.iter_mut().map(Buffer::view_mut))
    }

    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers[..self.extents.len()]
    }

    pub fn clear(&mut self) {
        self.extents.clear();
    }
}

/// The steps of a job, in order. They never depend on the data, so they can be read ahead of the
/// [`Job`](crate::Job), on another thread.
pub struct Steps {
    schedule: Arc<Schedule>,
    chunk_values: u64,
    last: Option<Position>,
}

impl Steps {
    pub(crate) fn new(schedule: Arc<Schedule>, chunk_values: u64) -> Self {
        Self { schedule, chunk_values, last: None }
    }

    /// Makes `step` the next step. Returns false if there is none.
    pub fn advance(&mut self, step: &mut Step) -> bool {
        step.input.clear();
        step.output.clear();
        step.position = self.next_position();
        let Some(position) = &step.position else { return false };
        if let Some(item) = self.schedule.items.get(position.task) {
            item.task.reads(&position.chunk, &mut step.input);
        }
        self.last = Some(position.clone());
        true
    }

    fn next_position(&self) -> Option<Position> {
        let items = &self.schedule.items;
        let first_of = |task: usize| (task, items.get(task).is_some_and(|item| item.task.surveys()), 0);
        let (task, survey, start) = match &self.last {
            None => first_of(0),
            Some(Position { task, chunk, .. }) => match items.get(*task)?.task.len() {
                len if chunk.range.end < len => (*task, chunk.survey, chunk.range.end),
                _ if chunk.survey => (*task, false, 0),
                _ => first_of(task + 1),
            },
        };
        let end = items
            .get(task)
            .map_or(0, |item| item.task.chunk_end(start, self.chunk_values).min(item.task.len()));
        let number = self.last.as_ref().map_or(0, |last| last.number + 1);
        Some(Position { number, task, chunk: Chunk { survey, range: start..end } })
    }
}
