//! The best rows so far, in a heap with the worst of them on top.

/// A row that a search has found.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Its index.
    pub row: usize,
    /// By the search's [`Metric`](super::Metric).
    pub score: f64,
}

impl Hit {
    fn is_worse_than(self, other: Self) -> bool {
        self.score < other.score || self.score == other.score && self.row > other.row
    }
}

pub(super) struct Best<'a>(&'a mut [Hit]);

impl<'a> Best<'a> {
    /// It starts full of hits that any row beats. There is none without room.
    pub fn new(room: &'a mut [Hit]) -> Option<Self> {
        room.fill(Hit { row: usize::MAX, score: f64::NEG_INFINITY });
        (!room.is_empty()).then_some(Self(room))
    }

    /// The score that a later row must exceed.
    #[inline(always)]
    pub fn threshold(&self) -> f64 {
        self.0[0].score
    }

    pub fn offer(&mut self, hit: Hit) {
        if self.0[0].is_worse_than(hit) {
            self.0[0] = hit;
            sink_top(self.0);
        }
    }

    /// The best first.
    pub fn in_order(self) -> &'a [Hit] {
        for end in (1..self.0.len()).rev() {
            self.0.swap(0, end);
            sink_top(&mut self.0[..end]);
        }
        self.0
    }
}

fn sink_top(heap: &mut [Hit]) {
    let mut parent = 0;
    loop {
        let mut worst = parent;
        for child in [2 * parent + 1, 2 * parent + 2] {
            if child < heap.len() && heap[child].is_worse_than(heap[worst]) {
                worst = child;
            }
        }
        if worst == parent {
            return;
        }
        heap.swap(parent, worst);
        parent = worst;
    }
}
