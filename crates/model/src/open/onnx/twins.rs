//! Finds the weights that a graph has twice. Exporters write a tied head as a transposed copy of the embedding, and may
//! give each branch of an `If` a copy of its own.
//!
//! A few values of each suspect are read, and those that agree in all of them count as twins. The job checks the rest.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::{Dtype, Extent};
use crate::source::onnx::{Constant, Graph, Twin};

/// Where the values are, in sixteenths of the lines and of the length of one. New tokens have the last lines.
const PROBES: [(u64, u64); 6] = [(1, 9), (5, 16), (8, 3), (13, 0), (15, 12), (16, 6)];

/// A smaller copy is not worth the requests.
const MIN_BYTES: u64 = 1 << 12;

pub(super) struct Twins {
    /// Each with the index of its constant. The last is read first.
    unread: Vec<(usize, Extent)>,
    samples: BTreeMap<usize, Vec<u8>>,
}

impl Twins {
    pub fn sought_in(graph: &Graph) -> Self {
        let main = graph.main().id;
        let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, constant) in
            graph.constants.iter().enumerate().filter(|(_, each)| each.tensor.size >= MIN_BYTES)
        {
            alike.entry(kind_of(constant)).or_default().push(index);
        }
        alike.retain(|kind, group| {
            let is_suspect =
                |&index: &usize| graph.constants[index].is_table() || graph.constants[index].scope != main;
            kind.is_some() && group.len() > 1 && group.iter().any(is_suspect)
        });
        let probes = |index: usize| probes(&graph.constants[index]).map(move |extent| (index, extent));
        Self {
            unread: alike.into_values().flatten().flat_map(probes).rev().collect(),
            samples: BTreeMap::new(),
        }
    }

    pub fn wants(&self) -> Option<Extent> {
        self.unread.last().map(|&(_, extent)| extent)
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let (index, _) = self.unread.pop().expect("these bytes were wanted");
        self.samples.entry(index).or_default().extend_from_slice(bytes);
    }

    /// Points each copy to the first of its kind, where a table goes before a matrix.
    pub fn mark(self, constants: &mut [Constant]) {
        let mut order =
            Vec::from_iter((0..constants.len()).filter(|&index| constants[index].lines().is_some()));
        order.sort_by_cached_key(|&index| !constants[index].is_table());
        let mut by_place = BTreeMap::new();
        let mut by_sample = BTreeMap::new();
        for index in order {
            let constant = &constants[index];
            let kind = kind_of(constant);
            let first = *by_place.entry((kind, constant.direction(), constant.tensor.place)).or_insert(index);
            let twin = if first != index {
                Some(constants[first].twin.unwrap_or(Twin { constant: first, is_certain: true }))
            } else {
                let sample = self.samples.get(&index).filter(|sample| is_telling(sample));
                let first = sample.map(|sample| *by_sample.entry((kind, sample)).or_insert(index));
                first.filter(|&first| first != index).map(|first| Twin { constant: first, is_certain: false })
            };
            constants[index].twin = twin;
        }
    }
}

/// What twins have in common.
fn kind_of(constant: &Constant) -> Option<([u64; 2], bool)> {
    Some((constant.lines()?, constant.tensor.dtype == Dtype::F32))
}

fn probes(constant: &Constant) -> impl DoubleEndedIterator<Item = Extent> + use<> {
    let [lines, length] = constant.lines().expect("a suspect is a matrix or a table");
    let is_by_columns = constant.direction() == Some(true);
    let (array, width) = (constant.tensor.place, constant.tensor.dtype.bytes());
    PROBES.into_iter().map(move |(line, along)| {
        let (line, along) = ((lines - 1) * line / 16, (length - 1) * along / 16);
        let index = if is_by_columns { along * lines + line } else { line * length + along };
        array.plus(index * width).extent(width as usize)
    })
}

/// Sparse or constant matrices agree in most places without being the same.
fn is_telling(sample: &[u8]) -> bool {
    BTreeSet::from_iter(sample.chunks(sample.len() / PROBES.len())).len() >= PROBES.len() - 1
}
