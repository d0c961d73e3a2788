//! The examples that could move in one round of the SVM's solver, side by side in vectors.
//!
//! Every instruction set gives the same bits: no sum crosses lanes, and the first of equals is chosen.

use pulp::Simd;

use crate::runtime::vectorised;

/// The widest vector, to which all columns are padded with variables that cannot move.
const PADDING: usize = 8;
/// The rows of the kernel that a round has used are kept, up to about this many values.
const MOST_KEPT: usize = 1 << 21;

/// An example's state.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub(super) coefficient: f64,
    pub(super) floor: f64,
    pub(super) ceiling: f64,
    pub(super) residual: f64,
    pub(super) diagonal: f64,
}

/// The variables that most violate optimality.
pub(super) struct Extremes {
    /// Among those that can rise, the one with the highest residual.
    riser: usize,
    pub(super) highest: f64,
    /// The lowest residual among those that can fall.
    pub(super) lowest: f64,
}

#[derive(Default)]
pub(super) struct WorkingSet {
    pub(super) examples: Vec<usize>,
    pub(super) coefficients: Vec<f64>,
    floors: Vec<f64>,
    ceilings: Vec<f64>,
    residuals: Vec<f64>,
    diagonals: Vec<f64>,
    /// Rows of the kernel among the examples, and where each one's starts.
    rows: Vec<f64>,
    starts: Vec<Option<usize>>,
}

/// The first of the highest values that pass by, lane by lane.
struct Highest<S: Simd> {
    values: S::f64s,
    vectors: S::f64s,
    next: S::f64s,
}

impl<S: Simd> Highest<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = simd.splat_f64s(0.0);
        Self { values: simd.splat_f64s(f64::NEG_INFINITY), vectors: zero, next: zero }
    }

    #[inline(always)]
    fn offer(&mut self, simd: S, allowed: S::m64s, values: S::f64s) {
        let values = simd.select_f64s(allowed, values, simd.splat_f64s(f64::NEG_INFINITY));
        self.vectors = simd.select_f64s(simd.less_than_f64s(self.values, values), self.next, self.vectors);
        self.values = simd.max_f64s(self.values, values);
        self.next = simd.add_f64s(self.next, simd.splat_f64s(1.0));
    }

    #[inline(always)]
    fn found(&self, simd: S) -> (usize, f64) {
        let highest = simd.reduce_max_f64s(self.values);
        let lanes = size_of::<S::f64s>() / size_of::<f64>();
        let numbers = S::as_simd_f64s(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]).0[0];
        let places = simd.add_f64s(simd.mul_f64s(self.vectors, simd.splat_f64s(lanes as f64)), numbers);
        let lower = simd.less_than_f64s(self.values, simd.splat_f64s(highest));
        (simd.reduce_min_f64s(simd.select_f64s(lower, simd.splat_f64s(f64::MAX), places)) as usize, highest)
    }
}

impl WorkingSet {
    pub(super) fn refill(&mut self, variables: impl Iterator<Item = (usize, Variable)>) {
        let Self { examples, coefficients, floors, ceilings, residuals, diagonals, .. } = self;
        let mut columns = [coefficients, floors, ceilings, residuals, diagonals];
        examples.clear();
        columns.iter_mut().for_each(|column| column.clear());
        for (example, Variable { coefficient, floor, ceiling, residual, diagonal }) in variables {
            examples.push(example);
            let values = [coefficient, floor, ceiling, residual, diagonal];
            columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
        columns.iter_mut().for_each(|column| column.resize(examples.len().next_multiple_of(PADDING), 0.0));
        self.forget_rows();
    }

    fn forget_rows(&mut self) {
        self.rows.clear();
        self.starts.clear();
        self.starts.resize(self.examples.len(), None);
    }

    /// Where a variable's row of `kernel`, which is `width` wide, starts in `rows`.
    fn keep_row(&mut self, (kernel, width): (&[f64], usize), variable: usize) -> usize {
        *self.starts[variable].get_or_insert_with(|| {
            let start = self.rows.len();
            let row = &kernel[self.examples[variable] * width..][..width];
            self.rows.extend(self.examples.iter().map(|&example| row[example]));
            self.rows.resize(start + self.residuals.len(), 0.0);
            start
        })
    }

    pub(super) fn extremes(&self) -> Extremes {
        vectorised!(simd => self.find_extremes(simd))
    }

    #[inline(always)]
    fn find_extremes<S: Simd>(&self, simd: S) -> Extremes {
        let mut risers = Highest::new(simd);
        let mut lowest = simd.splat_f64s(f64::INFINITY);
        let bounds = vectors::<S>(&self.floors).iter().zip(vectors::<S>(&self.ceilings));
        let states = vectors::<S>(&self.coefficients).iter().zip(vectors::<S>(&self.residuals));
        for ((&floor, &ceiling), (&coefficient, &residual)) in bounds.zip(states) {
            risers.offer(simd, simd.less_than_f64s(coefficient, ceiling), residual);
            let can_fall = simd.less_than_f64s(floor, coefficient);
            lowest =
                simd.min_f64s(lowest, simd.select_f64s(can_fall, residual, simd.splat_f64s(f64::INFINITY)));
        }
        let (riser, highest) = risers.found(simd);
        Extremes { riser, highest, lowest: simd.reduce_min_f64s(lowest) }
    }

    /// Raises the worst violator and lowers the partner that gains most, unless `goal` is met.
    /// `least_curvature` stands in for that of a pair of duplicates.
    pub(super) fn step(&mut self, kernel: (&[f64], usize), least_curvature: f64, goal: f64) -> bool {
        let Extremes { riser, highest, lowest } = self.extremes();
        if highest - lowest <= goal {
            return false;
        }
        if self.rows.len() > MOST_KEPT {
            self.forget_rows();
        }
        let up = self.keep_row(kernel, riser);
        let faller = vectorised!(simd => self.best_partner(simd, riser, &self.rows[up..], least_curvature));
        let curvature = self.diagonals[riser] + self.diagonals[faller] - 2.0 * self.rows[up + faller];
        let headroom = self.ceilings[riser] - self.coefficients[riser];
        let footroom = self.coefficients[faller] - self.floors[faller];
        let length =
            ((highest - self.residuals[faller]) / curvature.max(least_curvature)).min(headroom).min(footroom);
        // Both often reach their bounds together. A sliver of room that rounding left would pin the intercept to one side.
        let reach =
            length + 1e-12 * (length + self.coefficients[riser].abs() + self.coefficients[faller].abs());
        self.coefficients[riser] =
            if reach >= headroom { self.ceilings[riser] } else { self.coefficients[riser] + length };
        self.coefficients[faller] =
            if reach >= footroom { self.floors[faller] } else { self.coefficients[faller] - length };
        let down = self.keep_row(kernel, faller);
        let residuals = &mut self.residuals[..];
        let up = &self.rows[up..];
        let down = &self.rows[down..];
        vectorised!(simd => shift(simd, residuals, length, up, down));
        true
    }

    #[inline(always)]
    fn best_partner<S: Simd>(&self, simd: S, riser: usize, row: &[f64], least_curvature: f64) -> usize {
        let highest = simd.splat_f64s(self.residuals[riser]);
        let own = simd.splat_f64s(self.diagonals[riser]);
        let mut gains = Highest::new(simd);
        let places = vectors::<S>(&self.floors).iter().zip(vectors::<S>(&self.coefficients));
        let shapes = vectors::<S>(&self.diagonals).iter().zip(vectors::<S>(row));
        for (((&floor, &coefficient), (&diagonal, &value)), &residual) in
            places.zip(shapes).zip(vectors::<S>(&self.residuals))
        {
            let gap = simd.sub_f64s(highest, residual);
            let curvature = simd.sub_f64s(simd.add_f64s(own, diagonal), simd.add_f64s(value, value));
            let curvature = simd.max_f64s(curvature, simd.splat_f64s(least_curvature));
            let gain = simd.div_f64s(simd.mul_f64s(gap, simd.abs_f64s(gap)), curvature);
            gains.offer(simd, simd.less_than_f64s(floor, coefficient), gain);
        }
        gains.found(simd).0
    }
}

#[inline(always)]
fn vectors<S: Simd>(values: &[f64]) -> &[S::f64s] {
    S::as_simd_f64s(values).0
}

/// residuals −= length · (up − down).
#[inline(always)]
fn shift<S: Simd>(simd: S, residuals: &mut [f64], length: f64, up: &[f64], down: &[f64]) {
    let rows = vectors::<S>(up).iter().zip(vectors::<S>(down));
    for (residual, (&up, &down)) in S::as_mut_simd_f64s(residuals).0.iter_mut().zip(rows) {
        *residual = simd.sub_f64s(*residual, simd.mul_f64s(simd.splat_f64s(length), simd.sub_f64s(up, down)));
    }
}
