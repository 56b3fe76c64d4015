//! Cuts an agenda into rounds. In a round, some tasks of one tensor each run one chunk.
//!
//! A tensor mostly has one task, and then a round is simply its next chunk. Several tasks each cut their own chunks, and
//! would drift apart. So a task sits a round out if its chunk starts where another's ends, or later. The chunks that
//! are next then always lie close together, and their bytes can stay in memory until every task has had them.

use std::ops::Range;
use std::sync::Arc;

use super::agenda::{Agenda, Turn};
use crate::task::{Chunk, Pass};
use crate::values::Needs;

#[derive(Debug)]
pub(super) struct Round {
    /// Its index in the agenda.
    pub turn: usize,
    pub pass: Pass,
    /// Each with the index of its task.
    pub chunks: Vec<(usize, Chunk)>,
    /// Those of every task's next chunk, whether it runs or sits out.
    pub needs: Needs,
    pub ends_pass: bool,
    /// The job's progress after it.
    pub done: u64,
}

pub(super) struct Rounds {
    agenda: Arc<Agenda>,
    chunk_values: u64,
    turn: usize,
    pass: Pass,
    /// Each task's next chunk in this pass, if it has one.
    pending: Vec<Option<Range<u64>>>,
    /// The source bytes of all earlier passes.
    done: u64,
}

impl Rounds {
    pub fn new(agenda: Arc<Agenda>, chunk_values: u64) -> Self {
        let mut rounds =
            Self { agenda, chunk_values, turn: 0, pass: Pass::Write, pending: Vec::new(), done: 0 };
        rounds.begin_turn(0);
        rounds
    }

    fn begin_turn(&mut self, turn: usize) {
        self.turn = turn;
        self.begin_pass(self.agenda.turn(turn).map_or(Pass::Write, Turn::first_pass));
    }

    fn begin_pass(&mut self, pass: Pass) {
        self.pass = pass;
        self.pending.clear();
        let Some(turn) = self.agenda.turn(self.turn) else { return };
        for task in turn.tasks() {
            let takes_part = pass == Pass::Write || task.surveys();
            self.pending.push(task.chunk_from(pass, 0, self.chunk_values).filter(|_| takes_part));
        }
    }

    /// The source bytes of this pass that the slowest task has behind it.
    fn progress_in(&self, turn: Turn<'_>) -> u64 {
        let shares = turn.tasks().zip(&self.pending).filter_map(|(task, pending)| {
            let start = u128::from(pending.as_ref()?.start);
            Some((u128::from(turn.source_bytes()) * start / u128::from(task.len(self.pass))) as u64)
        });
        shares.min().unwrap_or(turn.source_bytes())
    }
}

impl Iterator for Rounds {
    type Item = Round;

    fn next(&mut self) -> Option<Round> {
        let turn = self.agenda.turn(self.turn)?;
        let first_end = self.pending.iter().flatten().map(|range| range.end).min()?;
        let mut chunks = Vec::new();
        let mut needs = Needs::default();
        for (index, (task, pending)) in turn.tasks().zip(&mut self.pending).enumerate() {
            let Some(range) = pending.clone() else { continue };
            task.needs(&range, &mut needs);
            if range.start < first_end {
                *pending = task.chunk_from(self.pass, range.end, self.chunk_values);
                chunks.push((index, Chunk { pass: self.pass, range }));
            }
        }
        let round = Round {
            turn: self.turn,
            pass: self.pass,
            chunks,
            needs,
            ends_pass: self.pending.iter().all(Option::is_none),
            done: self.done + self.progress_in(turn),
        };
        if round.ends_pass {
            self.done = round.done;
            match self.pass {
                Pass::Survey => self.begin_pass(Pass::Write),
                Pass::Write => self.begin_turn(self.turn + 1),
            }
        }
        Some(round)
    }
}
