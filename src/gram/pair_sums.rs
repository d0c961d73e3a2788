//! Any kernels between two sets of bags, as the fewest passes of the engine.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::items;
use crate::bags::{Bags, Usage, Values, median};
use crate::engine::{Engine, Mixture, Operands, Precision, WIDEST_BANDWIDTH_RATIO};
use crate::kernel::{Bandwidths, Family, Kernel, Part, Term};
use crate::runtime::{Job, Result, ensure, memory};

/// Going through the items costs about this many times as much for each pair as visiting pairs of points.
const COST_OF_AN_ITEM_PAIR: f64 = 8.0;

/// `a` against `b`, or against itself, packed for some kernels. Both have the same features.
pub(crate) struct PairSums<'a> {
    job: &'a Job<'a>,
    engine: Engine<'a>,
    kernels: Vec<Kernel>,
    /// For count bags whose passes visit pairs of items instead of pairs of points, each side's weights.
    usages: Option<Vec<Usage>>,
    sides: Vec<Bags>,
    passes: Vec<Pass<'a>>,
}

/// Terms that see the points in the same way, and so share one visit to each pair.
struct Pass<'a> {
    route: Route,
    /// Each term's kernel.
    owners: Vec<usize>,
    operands: Operands<'a>,
}

#[derive(Clone, PartialEq)]
enum Route {
    Distances(Bandwidths),
    /// The engine sums −r; the norms are added here.
    Energy,
    Products,
    /// A kernel of degree 1 sees only the bags' means.
    Means,
}

impl Route {
    fn of(part: &Part) -> Self {
        match part.term.family {
            Family::Energy => Self::Energy,
            Family::Polynomial { degree: 1, .. } => Self::Means,
            family if family.is_radial() => Self::Distances(part.bandwidths.clone()),
            _ => Self::Products,
        }
    }
}

impl<'a> PairSums<'a> {
    pub(crate) fn new(engine: Engine<'a>, kernels: &[Kernel], a: &Bags, b: Option<&Bags>) -> Result<Self> {
        let sides: Vec<Bags> = std::iter::once(a).chain(b).cloned().collect();
        if !a.has_coordinates() {
            kernels.iter().try_for_each(|kernel| items::linear_weight(kernel).map(drop))?;
            return Ok(Self {
                job: engine.job,
                engine,
                kernels: kernels.to_vec(),
                usages: None,
                sides,
                passes: Vec::new(),
            });
        }
        // A GPU is quicker over the pairs of points than the CPU is through the items.
        let counted = engine.backend.cpu().is_some() && sides.iter().all(|bags| bags.tally().is_some());
        let usages =
            counted.then(|| sides.iter().map(Bags::usage).collect::<Result<Vec<_>>>()).transpose()?;
        let uses_per_item = |usage: &Usage| usage.entries.len() as f64 / usage.items.len() as f64;
        let pays = |usages: &Vec<Usage>| {
            uses_per_item(&usages[0]) * uses_per_item(&usages[usages.len() - 1]) >= COST_OF_AN_ITEM_PAIR
        };
        Self::plan(engine, kernels, sides, usages.filter(pays))
    }

    fn plan(
        engine: Engine<'a>,
        kernels: &[Kernel],
        sides: Vec<Bags>,
        usages: Option<Vec<Usage>>,
    ) -> Result<Self> {
        let mut groups: Vec<(Route, Vec<usize>, Vec<Term>)> = Vec::new();
        for (owner, kernel) in kernels.iter().enumerate() {
            kernel.check_fitted()?;
            for part in kernel.parts() {
                let (route, bandwidth) = (Route::of(part), part.term.bandwidth);
                let near = |other: &Term| {
                    (other.bandwidth / bandwidth).max(bandwidth / other.bandwidth) <= WIDEST_BANDWIDTH_RATIO
                };
                match groups.iter_mut().find(|(known, _, terms)| *known == route && terms.iter().all(near)) {
                    Some((_, owners, terms)) => {
                        owners.push(owner);
                        terms.push(part.term);
                    }
                    None => groups.push((route, vec![owner], vec![part.term])),
                }
            }
        }
        let used = sides.iter().zip(usages.iter().flatten());
        let items: Vec<Bags> = used.map(|(bags, usage)| bags.some_items(&usage.items)).collect();
        let pass = |(route, owners, terms)| {
            let points = if usages.is_none() || route == Route::Means { &sides } else { &items };
            Ok(Pass { operands: pack(engine, &route, terms, points)?, route, owners })
        };
        let passes = groups.into_iter().map(pass).collect::<Result<_>>()?;
        Ok(Self { job: engine.job, engine, kernels: kernels.to_vec(), usages, sides, passes })
    }

    /// Whether the engine alone sums the kernel's terms, in one pass over the points as they are.
    pub(crate) fn is_one_plain_pass(kernel: &Kernel) -> bool {
        let narrowest = kernel.terms().map(|term| term.bandwidth).fold(f64::INFINITY, f64::min);
        kernel.parts().iter().all(|part| {
            Route::of(part) == Route::Distances(Bandwidths::Shared)
                && part.term.bandwidth <= WIDEST_BANDWIDTH_RATIO * narrowest
        })
    }

    /// G for each kernel.
    pub(crate) fn grams(&self) -> Result<Vec<Array2<f64>>> {
        if !self.sides[0].has_coordinates() {
            let gram = items::gram(self.job, &self.sides[0], self.sides.get(1))?;
            memory::probe::<f64>((self.kernels.len() - 1) * gram.nrows(), gram.ncols(), "the Gram matrices")?;
            let copies = std::iter::repeat_n(gram, self.kernels.len()).zip(&self.kernels);
            return copies.map(|(gram, kernel)| Ok(gram * items::linear_weight(kernel)?)).collect();
        }
        let grams = |pass: &Pass| match &self.usages {
            Some(usages) if pass.route != Route::Means => {
                pass.operands.mixed_grams(Mixture { rows: &usages[0], columns: usages.get(1) })
            }
            _ => pass.operands.grams(),
        };
        self.by_kernel(grams, |gram, weight| {
            let (rows, columns) = (
                mean_norms(self.job, &self.sides[0])?,
                mean_norms(self.job, &self.sides[self.sides.len() - 1])?,
            );
            gram.indexed_iter_mut()
                .for_each(|((row, column), value)| *value += weight * (rows[row] + columns[column]));
            Ok(())
        })
    }

    /// G of the only kernel.
    pub(crate) fn gram(&self) -> Result<Array2<f64>> {
        Ok(self.grams()?.swap_remove(0))
    }

    /// G_ii of the bags of `a`, for each kernel.
    pub(crate) fn self_terms(&self) -> Result<Vec<Vec<f64>>> {
        if !self.sides[0].has_coordinates() {
            let terms = items::self_terms(self.job, &self.sides[0])?;
            let scaled = |weight: f64| terms.iter().map(|term| weight * term).collect();
            return self.kernels.iter().map(|kernel| items::linear_weight(kernel).map(scaled)).collect();
        }
        if self.usages.is_some() {
            return Self::plan(self.engine, &self.kernels, self.sides[..1].to_vec(), None)?.self_terms();
        }
        let add_norms = |terms: &mut Array2<f64>, weight: f64| {
            terms.column_mut(0).scaled_add(2.0 * weight, &mean_norms(self.job, &self.sides[0])?);
            Ok(())
        };
        Ok(self
            .by_kernel(|pass| pass.operands.self_terms(), add_norms)?
            .iter()
            .map(|terms| terms.column(0).to_vec())
            .collect())
    }

    /// Sums each kernel's weighted terms. `add_norms` completes an energy term of the given weight.
    fn by_kernel(
        &self,
        compute: impl Fn(&Pass<'a>) -> Result<Vec<Array2<f64>>>,
        add_norms: impl Fn(&mut Array2<f64>, f64) -> Result<()>,
    ) -> Result<Vec<Array2<f64>>> {
        let mut totals: Vec<Option<Array2<f64>>> = vec![None; self.kernels.len()];
        for (index, pass) in self.passes.iter().enumerate() {
            let sums = self.job.nth_part(index, self.passes.len(), || compute(pass))?;
            for ((mut sum, term), &owner) in sums.into_iter().zip(pass.operands.terms()).zip(&pass.owners) {
                if term.weight != 1.0 {
                    sum *= term.weight;
                }
                if pass.route == Route::Energy {
                    add_norms(&mut sum, term.weight / term.bandwidth)?;
                }
                let bounded = matches!(pass.route, Route::Distances(_));
                ensure!(
                    bounded || sum.iter().all(|value| value.is_finite()),
                    Data,
                    "the kernel overflows on these points; rescale them"
                );
                match &mut totals[owner] {
                    Some(total) => *total += &sum,
                    empty => *empty = Some(sum),
                }
            }
        }
        Ok(totals.into_iter().flatten().collect())
    }

    /// The gradient of Σ upstream · G of the only kernel, for `a` and then for `b` if there is one.
    /// Rows are points, bag after bag.
    pub(crate) fn gradients(&self, upstream: ArrayView2<f64>) -> Result<Vec<Array2<f64>>> {
        self.sides[0].require_coordinates("a gradient")?;
        if self.usages.is_some() {
            return Self::plan(self.engine, &self.kernels, self.sides.clone(), None)?.gradients(upstream);
        }
        let mut totals: Vec<Array2<f64>> = Vec::new();
        for (index, pass) in self.passes.iter().enumerate() {
            let found = self.job.nth_part(index, self.passes.len(), || pass.operands.gradients(upstream))?;
            for (side, (gradient, bags)) in found.into_iter().zip(&self.sides).enumerate() {
                let gradient = self.in_original_points(pass, side, bags, upstream, gradient)?;
                match totals.get_mut(side) {
                    Some(total) => *total += &gradient,
                    None => totals.push(gradient),
                }
            }
        }
        Ok(totals)
    }

    fn in_original_points(
        &self,
        pass: &Pass,
        side: usize,
        bags: &Bags,
        upstream: ArrayView2<f64>,
        mut gradient: Array2<f64>,
    ) -> Result<Array2<f64>> {
        match &pass.route {
            Route::Distances(Bandwidths::ByFeature(bandwidths)) => gradient /= &ndarray::aview1(bandwidths),
            Route::Means => {
                let by_bag = std::mem::replace(
                    &mut gradient,
                    memory::matrix(bags.point_count(), bags.dim(), "the gradient")?,
                );
                for (bag, pull) in by_bag.rows().into_iter().enumerate() {
                    bags.rows_of(bag)
                        .for_each(|row| gradient.row_mut(row.point).scaled_add(row.weight, &pull));
                }
            }
            Route::Energy => {
                let weight: f64 = pass.operands.terms().iter().map(|term| term.weight / term.bandwidth).sum();
                let mut by_bag = upstream.sum_axis(Axis(1 - side));
                if self.sides.len() == 1 {
                    by_bag += &upstream.sum_axis(Axis(0));
                }
                let (norms, mut point) = (bags.squared_norms(self.job)?, vec![0.0; bags.dim()]);
                for (bag, pull) in by_bag.iter().enumerate() {
                    for row in bags.rows_of(bag).filter(|row| norms[row.point] > 0.0) {
                        bags.read(row.stored, &mut point);
                        let along = weight * pull * row.weight / norms[row.point].sqrt();
                        gradient.row_mut(row.point).scaled_add(along, &ndarray::aview1(&point));
                    }
                }
            }
            Route::Distances(_) | Route::Products => {}
        }
        Ok(gradient)
    }
}

fn pack<'a>(
    mut engine: Engine<'a>,
    route: &Route,
    mut terms: Vec<Term>,
    sides: &[Bags],
) -> Result<Operands<'a>> {
    let last = &sides[sides.len() - 1];
    let sides: Vec<Bags> = match route {
        Route::Distances(Bandwidths::ByFeature(bandwidths)) => {
            let (given, dim) = (bandwidths.len(), last.dim());
            ensure!(
                given == dim,
                Argument,
                "the kernel has {given} bandwidths, but the bags have {dim} features"
            );
            sides.iter().map(|bags| divided(engine.job, bags, last, bandwidths)).collect::<Result<_>>()?
        }
        Route::Means => {
            engine.precision = Precision::Double;
            sides.iter().map(|bags| bags.means(engine.job)).collect::<Result<_>>()?
        }
        Route::Energy => {
            // Any unit of length gives the same sum. One near the usual distance lets most data use f32.
            let unit = usual_distance(last).filter(|distance| (1e-50..1e50).contains(distance));
            if unit.is_none() {
                engine.precision = Precision::Double;
            }
            let bandwidth = unit.unwrap_or(1.0);
            terms
                .iter_mut()
                .for_each(|term| *term = Term { bandwidth, weight: term.weight * bandwidth, ..*term });
            sides.to_vec()
        }
        Route::Distances(_) | Route::Products => sides.to_vec(),
    };
    engine.pack(&terms, &sides[0], sides.get(1))
}

/// The points in units of the bandwidths, measured from among `reference` so that dividing loses no digits.
fn divided(job: &Job, bags: &Bags, reference: &Bags, bandwidths: &[f64]) -> Result<Bags> {
    let centre = reference.rough_centre();
    let values = bags.map_points(job, bags.dim(), |point, out| {
        for (feature, out) in out.iter_mut().enumerate() {
            *out = ((point[feature] - centre[feature]) / bandwidths[feature]).clamp(f64::MIN, f64::MAX);
        }
    })?;
    bags.with_values(Values::F64(values), bags.dim(), None)
}

pub(super) fn usual_distance(bags: &Bags) -> Option<f64> {
    let distance = |pair: &[usize]| {
        (0..bags.dim())
            .map(|feature| (bags.value(pair[0], feature) - bags.value(pair[1], feature)).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    let mut distances: Vec<f64> = bags.spaced_rows(128).windows(2).map(distance).collect();
    (!distances.is_empty()).then(|| median(&mut distances))
}

/// Σ w |x| for each bag.
fn mean_norms(job: &Job, bags: &Bags) -> Result<Array1<f64>> {
    let norms = bags.squared_norms(job)?;
    let mean = |bag| {
        bags.rows_of(bag).filter(|row| row.weight > 0.0).map(|row| row.weight * norms[row.point].sqrt()).sum()
    };
    Ok((0..bags.len()).map(mean).collect())
}
