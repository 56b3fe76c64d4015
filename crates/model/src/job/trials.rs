//! The tasks of a comparison: what several schemes do to the same values shares one reading of those.

use std::collections::BTreeMap;

use super::sample::{Points, Sample};
use crate::source::Weights;
use crate::task::{Encode, Portion, Task, Treatment};

/// By the name of the source's tensor.
pub(super) type Encodings<'a> = BTreeMap<&'a str, Vec<Encoded>>;

/// What one candidate, by its index, does to a source's tensor.
pub(super) struct Encoded {
    pub candidate: usize,
    /// In the order of the source. There are several where a format splits the tensor, or takes it expert by expert.
    pub portions: Vec<Encode>,
}

/// The candidate that a task belongs to, and how many values each of the task's stands for.
pub(super) struct Owner {
    pub candidate: usize,
    pub weight: f64,
}

/// Those that share a reading.
type Trials = Vec<(Owner, Task)>;

/// Gives each tensor, or each point of the sample, the tasks of all schemes.
pub(super) fn trials(
    weights: &Weights<'_>,
    encodings: Encodings<'_>,
    sample: Option<&Sample>,
) -> (Vec<Treatment>, Vec<Vec<Owner>>) {
    let mut treatments = Vec::new();
    let mut owners = Vec::new();
    for (index, (name, encodings)) in encodings.into_iter().enumerate() {
        let weight = &weights.tensors[name];
        let mut readings = match sample.map(|sample| (sample.size, sample.points.get(&index))) {
            None => whole(&encodings),
            Some((size, Some(points))) => at_points(&encodings, weight.count(), size, points),
            Some((_, None)) => continue,
        };
        // A matrix to transpose is read whole for any of its values, so once is enough.
        if encodings.iter().any(|encoded| 2 * encoded.portions[0].bytes_for_one_row() > weight.source_bytes())
        {
            readings = vec![readings.into_iter().flatten().collect()];
        }
        for reading in readings {
            let (of_tasks, tasks) = reading.into_iter().unzip();
            let portion = Portion { source: weight.place(), name: None, tasks };
            treatments.push(Treatment { report: weight.report(0), portions: vec![portion] });
            owners.push(of_tasks);
        }
    }
    (treatments, owners)
}

/// Candidates that cut a tensor into equally many portions share the reading of each.
fn whole(encodings: &[Encoded]) -> Vec<Trials> {
    let mut readings: BTreeMap<(usize, usize), Trials> = BTreeMap::new();
    for Encoded { candidate, portions } in encodings {
        for (index, encode) in portions.iter().enumerate() {
            readings.entry((portions.len(), index)).or_default().push(trial(*candidate, encode.clone(), 1.0));
        }
    }
    readings.into_values().collect()
}

/// The trials at each of the `points` of a tensor that has `count` values.
fn at_points(encodings: &[Encoded], count: u64, size: u64, points: &Points) -> Vec<Trials> {
    // All schemes take as much as the one with the largest unit must.
    let size = encodings.iter().map(|encoded| encoded.portions[0].least_sample(size)).max().unwrap_or(1);
    let is_whole = size >= count && encodings.iter().all(|encoded| encoded.portions.len() == 1);
    // Points that would all take the whole tensor share one reading.
    let together = if is_whole { points.positions.len() } else { 1 };
    let at = |positions: &[u64]| {
        let sampled = |Encoded { candidate, portions }: &Encoded| {
            // Portions are equally long, and may leave some of the tensor out, or have it twice.
            let each = portions[0].count;
            let encoded = each * portions.len() as u64;
            let position = (u128::from(positions[0]) * u128::from(encoded) / u128::from(count)) as u64;
            let encode = portions[(position / each) as usize].clone().sample_near(position % each, size);
            let stands_for = positions.len() as f64 * points.share * (encoded as f64 / count as f64);
            let weight = stands_for / encode.count as f64;
            trial(*candidate, encode, weight)
        };
        encodings.iter().map(sampled).collect()
    };
    points.positions.chunks(together).map(at).collect()
}

fn trial(candidate: usize, encode: Encode, weight: f64) -> (Owner, Task) {
    (Owner { candidate, weight }, Task::Encode(encode.only_to_measure()))
}
