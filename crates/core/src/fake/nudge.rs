//! From a range to a grid.

use super::Fake;
use crate::element::Vector;
use crate::error::check_parameter;
use crate::simd::{Simd, load_at};
use crate::{Real, Result};

pub(super) const FIELDS: usize = 5;

/// One channel's grid or, with vectors for `V`, that of sixteen values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid<V> {
    pub low: V,
    pub high: V,
    pub step: V,
    /// Not quite `1 / step`.
    pub inverse: V,
    /// The number of steps from `low` to 0.
    pub zero: V,
}

impl<V: Copy> Grid<V> {
    #[inline(always)]
    fn from_fields([low, high, step, inverse, zero]: [V; FIELDS]) -> Self {
        Self { low, high, step, inverse, zero }
    }

    #[inline(always)]
    pub fn to_fields(self) -> [V; FIELDS] {
        [self.low, self.high, self.step, self.inverse, self.zero]
    }
}

impl Fake {
    pub(super) fn nudge<R: Real>(&self, min: R, max: R) -> Result<Grid<R>> {
        if min == R::default() && max == R::default() {
            let zero = R::of(0.0);
            let one = R::of(1.0);
            return Ok(Grid { low: zero, high: zero, step: one, inverse: one, zero });
        }
        // The lowest code and the highest.
        let first = R::of(if self.narrow_range { 1.0 } else { 0.0 });
        let last = R::of(f64::from((1 << self.bits) - 1));
        let width = max - min;
        let steps = last - first;
        let step = width / steps;
        let usable = (libm::scalbn(1.0, -120)..=libm::scalbn(1.0, 110)).contains(&step.to_f64());
        check_parameter(usable, "the step of a range", step.to_f64(), "from 2^-120 to 2^110")?;
        let position_of_zero = (first - min / step).to_f64().clamp(first.to_f64(), last.to_f64());
        // Halves go away from zero, which adding 0.5 would get wrong for the float just below a half.
        let zero_point = R::of(libm::round(position_of_zero));
        let low = (first - zero_point) * step;
        let high = (last - zero_point) * step;
        Ok(Grid { low, high, step, inverse: steps / width, zero: zero_point - first })
    }
}

/// The grids of a run of values.
#[derive(Clone, Copy, Debug)]
pub(super) enum Channels<'a, R> {
    /// The same for all.
    One(Grid<R>),
    /// One for each, field by field, so that vectors can load them.
    Many([&'a [R]; FIELDS]),
}

impl<'a, R: Real> Channels<'a, R> {
    pub fn many(fields: &'a [R]) -> Self {
        let count = fields.len() / FIELDS;
        Self::Many(core::array::from_fn(|field| &fields[field * count..][..count]))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::One(_) => 1,
            Self::Many(fields) => fields[0].len(),
        }
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> Grid<R> {
        match self {
            Self::One(grid) => *grid,
            Self::Many(fields) => Grid::from_fields(fields.map(|field| field[index])),
        }
    }

    /// The grids of the sixteen values from `start`.
    #[inline(always)]
    pub fn vector<S: Simd, const WHOLE: bool>(&self, simd: S, start: usize) -> Grid<Vector<R, S>> {
        let mut vectors = [R::default().splat(simd); FIELDS];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = match self {
                Self::One(grid) => grid.to_fields()[index].splat(simd),
                Self::Many(fields) => load_at::<S, R, WHOLE>(simd, fields[index], start),
            };
        }
        Grid::from_fields(vectors)
    }
}
