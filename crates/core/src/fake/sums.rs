//! The gradients of a range's ends. Their order of summation is fixed, so every backend runs this code.

use core::cmp::Ordering;

use super::View;
use super::nudge::Channels;
use crate::error::check_finite_from;
use crate::{Float, Real, Result};

/// The sums of this many channels are on the stack at a time.
const CHANNELS: usize = 64;

/// `run_length` values in a row belong to one channel.
pub(super) fn range_gradients<R: Real, T: Float<Wide = R>>(
    channels: &Channels<'_, R>,
    run_length: usize,
    x: &View<'_, &[T]>,
    gradient: &View<'_, &mut [T]>,
    dmin: &mut [R],
    dmax: &mut [R],
) -> Result<()> {
    // After this many values, the channels start over.
    let cycle = (channels.len() * run_length).max(1);
    for (tile, (dmin, dmax)) in dmin.chunks_mut(CHANNELS).zip(dmax.chunks_mut(CHANNELS)).enumerate() {
        let mut sums = [[0.0_f64; 2]; CHANNELS];
        for first in (tile * CHANNELS * run_length..x.count).step_by(cycle) {
            let mut places = (first..).zip(x.indices(first).zip(gradient.indices(first)));
            for (channel, [below, above]) in (tile * CHANNELS..).zip(&mut sums[..dmin.len()]) {
                let grid = channels.at(channel);
                for (number, (x_index, gradient_index)) in places.by_ref().take(run_length) {
                    let x = x.data[x_index];
                    let gradient = gradient.data[gradient_index];
                    check_finite_from(number, &[x])?;
                    check_finite_from(number, &[gradient])?;
                    match grid.side(x.widen()) {
                        Ordering::Less => *below += gradient.widen().to_f64(),
                        Ordering::Equal => {}
                        Ordering::Greater => *above += gradient.widen().to_f64(),
                    }
                }
            }
        }
        for ((dmin, dmax), [below, above]) in dmin.iter_mut().zip(dmax).zip(sums) {
            *dmin = R::of(below);
            *dmax = R::of(above);
        }
    }
    Ok(())
}
