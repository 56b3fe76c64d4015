//! What one job works through: the readings of one plan, or those of several plans of one model.

use std::sync::Arc;

use crate::task::{Pass, Reading, Schedule, Task};

pub(super) struct Agenda {
    /// One for each output.
    pub schedules: Vec<Arc<Schedule>>,
    /// In the order of work: an output, and the index of one of its readings.
    items: Vec<(usize, usize)>,
    /// Where each turn starts among the items, and where the last one ends.
    bounds: Vec<usize>,
}

/// The readings that run on the same source bytes.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    schedules: &'a [Arc<Schedule>],
    items: &'a [(usize, usize)],
}

impl Agenda {
    /// One schedule keeps its order. Several go through the source from front to back, and share what they can.
    /// `is_left` tells by an output and one of its tensors whether that is still to be written.
    pub fn new(schedules: Vec<Arc<Schedule>>, is_left: &dyn Fn(usize, usize) -> bool) -> Self {
        let mut items = Vec::new();
        for (output, schedule) in schedules.iter().enumerate() {
            let left =
                schedule.readings.iter().enumerate().filter(|(_, reading)| is_left(output, reading.tensor));
            items.extend(left.map(|(index, _)| (output, index)));
        }
        let span = |&(output, index): &(usize, usize)| schedules[output].readings[index].span();
        let is_set = schedules.len() > 1;
        if is_set {
            items.sort_by_key(span);
        }
        let mut bounds = vec![0];
        for turn in items.chunk_by(|a, b| is_set && span(a) == span(b)) {
            bounds.push(bounds[bounds.len() - 1] + turn.len());
        }
        Self { schedules, items, bounds }
    }

    pub fn turn(&self, index: usize) -> Option<Turn<'_>> {
        let end = *self.bounds.get(index + 1)?;
        Some(Turn { schedules: &self.schedules, items: &self.items[self.bounds[index]..end] })
    }

    /// The source bytes of all passes.
    pub fn work(&self) -> u64 {
        let turns = (0..).map_while(|index| self.turn(index));
        turns.map(|turn| if turn.surveys() { 2 } else { 1 } * turn.source_bytes()).sum()
    }
}

impl<'a> Turn<'a> {
    /// Each with its output and its reading.
    pub fn owned_tasks(self) -> impl Iterator<Item = (usize, &'a Reading, &'a Task)> {
        self.items.iter().flat_map(move |&(output, index)| {
            let reading = &self.schedules[output].readings[index];
            reading.tasks().iter().map(move |task| (output, reading, task))
        })
    }

    pub fn tasks(self) -> impl Iterator<Item = &'a Task> {
        self.owned_tasks().map(|(_, _, task)| task)
    }

    pub fn first_pass(self) -> Pass {
        if self.surveys() { Pass::Survey } else { Pass::Write }
    }

    /// What the longer pass reads.
    pub fn source_bytes(self) -> u64 {
        let (output, index) = self.items[0];
        self.schedules[output].readings[index].source_bytes
    }

    fn surveys(self) -> bool {
        self.tasks().any(Task::surveys)
    }
}
