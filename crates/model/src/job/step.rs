//! Steps: the bytes to read, and the bytes to write.
//!
//! A round is mostly one step, and its tasks use the bytes in the buffers that the driver filled. A span goes through
//! the job's window instead if two rounds in a row need some of it, so that it is read once, or if it is too long
//! for one step, as a matrix to transpose is. Then steps that only read come first, and no step's buffer grows.
//!
//! Take a matrix of three chunks that is transposed, so that each round needs all of it:
//!
//! ```text
//! round  step     reads             the window then holds
//! 1      Gather   the first third   room for all, a third of it filled
//! 1      Gather   the second third
//! 1      Run      the last third    all
//! 2      Run      nothing           all
//! 3      Run      nothing           all, until the next tensor's first step
//! ```

use std::iter::Peekable;
use std::ops::Range;
use std::sync::Arc;

use super::agenda::Agenda;
use super::rounds::{Round, Rounds};
use crate::base::{Dtype, Extent, Place, Regions};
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
    pub to_hold: Needs,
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
    /// What the job's window is to hold for it.
    to_hold: Needs,
    given: u64,
    finished: bool,
}

impl Steps {
    pub(super) fn new(agenda: Arc<Agenda>, chunk_values: u64) -> Self {
        Self {
            rounds: Rounds::new(agenda, chunk_values).peekable(),
            chunk_values,
            round: None,
            unread: Vec::new(),
            to_hold: Needs::default(),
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
                self.to_hold = Needs::default();
                (Vec::new(), Action::Finish)
            }
        };
        for (array, bytes) in &reads {
            step.input.push(array.plus(bytes.start).extent((bytes.end - bytes.start) as usize));
        }
        let arrays = reads.into_iter().map(|(array, _)| array).collect();
        step.order = Some(Order { number: self.given, arrays, to_hold: self.to_hold.clone(), action });
        self.given += 1;
        true
    }

    /// Decides what the next round must read, and which of its spans go through the window.
    fn begin_round(&mut self) -> Option<Round> {
        let round = self.rounds.next()?;
        let longest_read = self.longest_read(&round);
        // Nothing is put into the window for the next pass: reading again is cheaper, as another thread does it.
        // What the window holds anyway, such as a transposed matrix, stays.
        let next = self.rounds.peek().filter(|_| !round.ends_pass);
        let held = std::mem::take(&mut self.to_hold);
        for (array, wanted) in round.needs.iter() {
            let held = held.of(array).filter(|held| held.contains(&wanted.start));
            let unread_from = held.map_or(wanted.start, |held| held.end);
            if unread_from < wanted.end {
                self.unread.push((array, unread_from..wanted.end));
            }

            let next_wanted = next.and_then(|next| next.needs.of(array));
            let is_wanted_next = next_wanted.is_some_and(|next_wanted| wanted.contains(&next_wanted.start));
            let is_too_long = wanted.end - wanted.start > longest_read;
            if held.is_some() || is_wanted_next || is_too_long {
                // What has been read past the span stays too, as a slower task will come to it.
                self.to_hold.add(array, wanted.start..wanted.end.max(unread_from));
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
