//! Steps: the bytes to read, and the bytes to write.
//!
//! A round is mostly one step, and its tasks use the bytes in the buffers that the driver filled. A span goes through
//! the job's window instead if two rounds in a row need some of it, so that it is read once, or if it is too long
//! for one step, as a matrix to transpose is. Then steps that only read come first, and no step's buffer grows.

use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;

use super::rounds::{Round, Rounds};
use super::window::kept_of;
use crate::base::{Dtype, Extent, Place, Regions};
use crate::task::Schedule;
use crate::values::Needs;

/// One piece of a job, with its buffers. It is meant to be reused, so that a running job does not
/// allocate them again; with three or more, reading, encoding and writing can overlap.
#[derive(Debug, Default)]
pub struct Step {
    pub(super) order: Option<Order>,
    pub(super) input: Regions,
    pub(super) output: Regions,
}

/// What the job is to do with a step's reads.
#[derive(Debug)]
pub(super) struct Order {
    /// How many steps came before.
    pub number: u64,
    /// The array that each read is from.
    pub arrays: Vec<Place>,
    /// The spans that the window is to hold.
    pub window: Needs,
    pub action: Action,
}

#[derive(Debug)]
pub(super) enum Action {
    /// Only fill the window.
    Gather,
    Run(Round),
    /// Write the literals.
    Finish,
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
        self.output.iter()
    }
}

/// The steps of a job, in order. They never depend on the data, so they can be read ahead of the
/// [`Job`](crate::Job), on another thread.
pub struct Steps {
    rounds: Peekable<Rounds>,
    chunk_values: u64,
    /// The round that is being read for.
    round: Option<Round>,
    /// What it still lacks of each array.
    unread: Vec<(Place, Range<u64>)>,
    /// What the job's window holds once all that is read.
    window: Needs,
    given: u64,
    finished: bool,
}

impl Steps {
    pub(super) fn new(schedule: Arc<Schedule>, chunk_values: u64) -> Self {
        Self {
            rounds: Rounds::new(schedule, chunk_values).peekable(),
            chunk_values,
            round: None,
            unread: Vec::new(),
            window: Needs::default(),
            given: 0,
            finished: false,
        }
    }

    /// Makes `step` the next step. Returns false if there is none.
    pub fn advance(&mut self, step: &mut Step) -> bool {
        step.order = None;
        step.input.clear();
        step.output.clear();
        if self.finished {
            return false;
        }
        let round = self.round.take().or_else(|| self.begin_round());
        let (reads, action) = match round {
            Some(round) => self.continue_round(round),
            None => {
                self.finished = true;
                self.window = Needs::default();
                (Vec::new(), Action::Finish)
            }
        };
        for (array, bytes) in &reads {
            step.input.push(array.plus(bytes.start).extent((bytes.end - bytes.start) as usize));
        }
        let arrays = reads.into_iter().map(|(array, _)| array).collect();
        step.order = Some(Order { number: self.given, arrays, window: self.window.clone(), action });
        self.given += 1;
        true
    }

    /// Decides what the next round must read, and which of its spans go through the window.
    fn begin_round(&mut self) -> Option<Round> {
        let round = self.rounds.next()?;
        let longest_read = self.longest_read(&round);
        // Between passes, reading again costs less than keeping: it happens on another thread.
        let next = self.rounds.peek().filter(|_| !round.ends_pass);
        let before = std::mem::take(&mut self.window);
        for (array, bytes) in round.needs.iter() {
            let unread_from = before.of(array).map_or(bytes.start, |held| kept_of(&bytes, held).end);
            let next_bytes = next.and_then(|next| next.needs.of(array));
            let is_partly_held = unread_from > bytes.start;
            let is_needed_again =
                next_bytes.is_some_and(|next_bytes| !kept_of(next_bytes, &bytes).is_empty());
            let is_long = bytes.end - bytes.start > longest_read;
            if unread_from < bytes.end {
                self.unread.push((array, unread_from..bytes.end));
            }
            if is_partly_held || is_needed_again || is_long {
                self.window.add(array, bytes);
            }
        }
        Some(round)
    }

    /// A piece of a span that is too long, or else all that is left, and then the round can run.
    fn continue_round(&mut self, round: Round) -> (Vec<(Place, Range<u64>)>, Action) {
        let longest_read = self.longest_read(&round);
        let long = self.unread.iter_mut().find(|(_, bytes)| bytes.end - bytes.start > longest_read);
        let Some((array, bytes)) = long else {
            return (std::mem::take(&mut self.unread), Action::Run(round));
        };
        let piece = bytes.start..bytes.start + longest_read;
        bytes.start = piece.end;
        self.round = Some(round);
        (vec![(*array, piece)], Action::Gather)
    }

    /// What a chunk of stored floats takes at most. A chunk is longer than was asked for where one row is.
    fn longest_read(&self, round: &Round) -> u64 {
        let longest_chunk = round.chunks.iter().map(|(_, chunk)| chunk.len() as u64).max().unwrap_or(0);
        longest_chunk.max(self.chunk_values) * Dtype::F32.bytes()
    }
}
