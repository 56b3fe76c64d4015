//! One column's values, which are its input plus its residual, and sums over them.

use super::SumOrder;
use crate::element::Vector;
use crate::simd::{Floats, LANE_NUMBERS, LANES, Simd, load_at};
use crate::{Float, Real};

#[derive(Clone, Copy)]
pub(super) struct Column<'a, T: Float> {
    pub input: &'a [T],
    /// Empty if it is all zero.
    pub residual: &'a [T::Wide],
}

impl<T: Float> Column<'_, T> {
    /// The addition is done even without a residual, because it turns -0 into +0.
    #[inline(always)]
    pub fn value(&self, index: usize) -> T::Wide {
        self.input[index].widen() + self.residual.get(index).copied().unwrap_or_default()
    }

    /// The sixteen values from `start`, with zeros past the end.
    #[inline(always)]
    pub fn values<S: Simd>(&self, simd: S, start: usize) -> Vector<T::Wide, S> {
        self.values_at::<S, false>(simd, start)
    }

    /// The same, where with `WHOLE` all sixteen exist.
    #[inline(always)]
    pub fn values_at<S: Simd, const WHOLE: bool>(&self, simd: S, start: usize) -> Vector<T::Wide, S> {
        let residual = match self.residual {
            [] => T::Wide::default().splat(simd),
            residual => load_at::<S, _, WHOLE>(simd, residual, start),
        };
        load_at::<S, _, WHOLE>(simd, self.input, start) + residual
    }
}

/// The statistics that ranges are made of.
pub(super) trait Sums<R> {
    fn sum(&self) -> R;
    /// Of the distances from `centre`.
    fn sum_of_squares(&self, centre: R) -> R;
    fn split(&self, threshold: R) -> Split<R>;
}

/// The values below a threshold, and the others.
pub(super) struct Split<R> {
    pub count_below: usize,
    pub sum_below: R,
    pub sum_above: R,
}

/// Adds the lanes in halves: 8 apart, then 4, 2 and 1.
#[inline(always)]
fn reduce<R: Real>(mut lanes: [R; LANES]) -> R {
    for distance in [8, 4, 2, 1] {
        for lane in 0..distance {
            lanes[lane] = lanes[lane] + lanes[lane + distance];
        }
    }
    lanes[0]
}

/// The definition, in either order.
pub(super) struct ScalarSums<'a, T: Float> {
    pub column: Column<'a, T>,
    pub order: SumOrder,
}

impl<R: Real, T: Float<Wide = R>> ScalarSums<'_, T> {
    fn add_up(&self, term: impl Fn(R) -> R) -> R {
        let terms = (0..self.column.input.len()).map(|index| term(self.column.value(index)));
        if self.order == SumOrder::Sequential {
            return terms.fold(R::default(), |sum, term| sum + term);
        }
        let mut lanes = [R::default(); LANES];
        for (index, term) in terms.enumerate() {
            lanes[index % LANES] = lanes[index % LANES] + term;
        }
        reduce(lanes)
    }
}

impl<R: Real, T: Float<Wide = R>> Sums<R> for ScalarSums<'_, T> {
    fn sum(&self) -> R {
        self.add_up(|v| v)
    }

    fn sum_of_squares(&self, centre: R) -> R {
        self.add_up(|v| (v - centre) * (v - centre))
    }

    fn split(&self, threshold: R) -> Split<R> {
        let count_below =
            (0..self.column.input.len()).filter(|&index| self.column.value(index) < threshold).count();
        // Indexing, not a branch, which would be mispredicted half the time.
        let sum_below = self.add_up(|v| [R::default(), v][usize::from(v < threshold)]);
        let sum_above = self.add_up(|v| [v, R::default()][usize::from(v < threshold)]);
        Split { count_below, sum_below, sum_above }
    }
}

/// The order `Lane16`.
pub(super) struct VectorSums<'a, S, T: Float> {
    pub column: Column<'a, T>,
    pub simd: S,
}

/// Runs `body` on each vector `v` of a column, of whose lanes `used` hold values and the rest zeros. The
/// loops over whole vectors then test for nothing.
macro_rules! each_vector {
    ($column:ident, $simd:ident, |$v:ident, $used:pat_param| $body:expr) => {
        let (whole, rest) = $column.input.as_chunks();
        // Of these two loops only one runs. The first adds 0 for the same reason as `Column::value`.
        if $column.residual.is_empty() {
            for x in whole {
                let $v = T::load($simd, x) + R::default().splat($simd);
                let $used = LANES;
                $body;
            }
        }
        for (x, residual) in whole.iter().zip($column.residual.as_chunks().0) {
            let $v = T::load($simd, x) + R::load($simd, residual);
            let $used = LANES;
            $body;
        }
        if !rest.is_empty() {
            let $v = $column.values($simd, whole.len() * LANES);
            let $used = rest.len();
            $body;
        }
    };
}

/// `term` in the first `used` lanes, and zero in the others.
#[inline(always)]
fn within<S: Simd, R: Real>(simd: S, used: usize, term: Vector<R, S>) -> Vector<R, S> {
    if used == LANES {
        return term;
    }
    let lanes = R::from_codes(simd, simd.load_i32(&LANE_NUMBERS));
    lanes.if_less(R::of(used as f64).splat(simd), term, R::default().splat(simd))
}

impl<R: Real, S: Simd, T: Float<Wide = R>> Sums<R> for VectorSums<'_, S, T> {
    #[inline(always)]
    fn sum(&self) -> R {
        let Self { column, simd } = *self;
        let mut sum = R::default().splat(simd);
        each_vector!(column, simd, |v, _| sum = sum + v);
        reduce(sum.to_array())
    }

    #[inline(always)]
    fn sum_of_squares(&self, centre: R) -> R {
        let Self { column, simd } = *self;
        let mut sum = R::default().splat(simd);
        let centre = centre.splat(simd);
        each_vector!(column, simd, |v, used| {
            let distance = v - centre;
            sum = sum + within::<S, R>(simd, used, distance * distance);
        });
        reduce(sum.to_array())
    }

    #[inline(always)]
    fn split(&self, threshold: R) -> Split<R> {
        let Self { column, simd } = *self;
        let zero = R::default().splat(simd);
        let one = R::of(1.0).splat(simd);
        let threshold = threshold.splat(simd);
        let mut counts = simd.splat_i32(0);
        let mut below = zero;
        let mut above = zero;
        each_vector!(column, simd, |v, used| {
            counts = counts + R::to_codes(simd, within::<S, R>(simd, used, v.if_less(threshold, one, zero)));
            below = below + v.if_less(threshold, v, zero);
            above = above + v.if_less(threshold, zero, v);
        });
        let count_below = simd.to_array_i32(counts).iter().map(|count| count.cast_unsigned() as usize).sum();
        Split { count_below, sum_below: reduce(below.to_array()), sum_above: reduce(above.to_array()) }
    }
}
