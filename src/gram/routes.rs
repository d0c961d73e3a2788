//! How each term of a kernel sees the points: what the engine is given for it, and the way back for gradients.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::bags::{Bags, Values};
use crate::engine::{Engine, Operands, Precision, WIDEST_BANDWIDTH_RATIO};
use crate::kernel::{Bandwidths, Family, Kernel, Part, Term};
use crate::runtime::{Job, Result, ensure, memory};

#[derive(Clone, PartialEq)]
pub(super) enum Route {
    Distances(Bandwidths),
    /// The engine sums −r; the norms are added here.
    Energy,
    Products,
    /// A kernel of degree 1 sees only the bags' means.
    Means,
}

impl Route {
    pub(super) fn of(part: &Part) -> Self {
        match part.term.family {
            Family::Energy => Self::Energy,
            Family::Polynomial { degree: 1, .. } => Self::Means,
            family if family.is_radial() => Self::Distances(part.bandwidths.clone()),
            _ => Self::Products,
        }
    }
}

/// Terms that see the points in the same way, and so share one visit to each pair.
pub(super) struct Group {
    pub(super) route: Route,
    pub(super) terms: Vec<Term>,
    pub(super) owners: Vec<usize>,
}

impl Group {
    /// The terms of all the kernels, in the fewest groups.
    pub(super) fn all(kernels: &[Kernel]) -> Result<Vec<Self>> {
        let mut groups: Vec<Self> = Vec::new();
        for (owner, kernel) in kernels.iter().enumerate() {
            kernel.check_fitted()?;
            for part in kernel.parts() {
                match groups.iter_mut().find(|group| group.admits(part)) {
                    Some(group) => {
                        group.terms.push(part.term);
                        group.owners.push(owner);
                    }
                    None => groups.push(Self {
                        route: Route::of(part),
                        terms: vec![part.term],
                        owners: vec![owner],
                    }),
                }
            }
        }
        Ok(groups)
    }

    /// The kernels' only group, if there is one and the engine alone sums it, over the points as they are.
    pub(super) fn plain(kernels: &[Kernel]) -> Result<Option<Self>> {
        let mut groups = Self::all(kernels)?;
        Ok(groups
            .pop()
            .filter(|last| groups.is_empty() && last.route == Route::Distances(Bandwidths::Shared)))
    }

    fn admits(&self, part: &Part) -> bool {
        let bandwidth = part.term.bandwidth;
        let ratio = |other: &Term| (other.bandwidth / bandwidth).max(bandwidth / other.bandwidth);
        self.route == Route::of(part) && self.terms.iter().all(|term| ratio(term) <= WIDEST_BANDWIDTH_RATIO)
    }

    pub(super) fn pack<'a>(self, engine: Engine<'a>, sides: &[Bags]) -> Result<Pass<'a>> {
        let operands = pack(engine, &self.route, self.terms, sides)?;
        Ok(Pass { route: self.route, owners: self.owners, operands })
    }
}

/// A [`Group`], with the points packed for it.
pub(super) struct Pass<'a> {
    pub(super) route: Route,
    /// Each term's kernel.
    pub(super) owners: Vec<usize>,
    pub(super) operands: Operands<'a>,
}

impl Pass<'_> {
    /// The gradient of Σ upstream · G in the points of each of `sides`, which are those that were packed.
    pub(super) fn gradients(
        &self,
        job: &Job,
        sides: &[Bags],
        upstream: ArrayView2<f64>,
    ) -> Result<Vec<Array2<f64>>> {
        let mut gradients = self.operands.gradients(upstream)?;
        for (side, (gradient, bags)) in gradients.iter_mut().zip(sides).enumerate() {
            match &self.route {
                Route::Distances(Bandwidths::ByFeature(bandwidths)) => {
                    *gradient /= &ndarray::aview1(bandwidths)
                }
                Route::Means => *gradient = spread_over_points(bags, gradient)?,
                Route::Energy => {
                    let mut by_bag = upstream.sum_axis(Axis(1 - side));
                    if sides.len() == 1 {
                        by_bag += &upstream.sum_axis(Axis(0));
                    }
                    let weight: f64 =
                        self.operands.terms().iter().map(|term| term.weight / term.bandwidth).sum();
                    add_gradient_of_norms(job, bags, &(by_bag * weight), gradient)?;
                }
                Route::Distances(_) | Route::Products => {}
            }
        }
        Ok(gradients)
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
            let unit = last.usual_distance().filter(|distance| (1e-50..1e50).contains(distance));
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

/// The gradient in the points, from that in their bags' means.
fn spread_over_points(bags: &Bags, by_bag: &Array2<f64>) -> Result<Array2<f64>> {
    let mut gradient = memory::matrix(bags.point_count(), bags.dim(), "the gradient")?;
    for (bag, pull) in by_bag.rows().into_iter().enumerate() {
        bags.rows_of(bag).for_each(|row| gradient.row_mut(row.point).scaled_add(row.weight, &pull));
    }
    Ok(gradient)
}

/// Σ w |x| for each bag.
pub(super) fn mean_norms(job: &Job, bags: &Bags) -> Result<Array1<f64>> {
    let norms = bags.squared_norms(job)?;
    let mean = |bag| {
        bags.rows_of(bag).filter(|row| row.weight > 0.0).map(|row| row.weight * norms[row.point].sqrt()).sum()
    };
    Ok((0..bags.len()).map(mean).collect())
}

/// Adds the gradient of the sum of `factors` times [`mean_norms`].
fn add_gradient_of_norms(
    job: &Job,
    bags: &Bags,
    factors: &Array1<f64>,
    gradient: &mut Array2<f64>,
) -> Result<()> {
    let norms = bags.squared_norms(job)?;
    let mut point = vec![0.0; bags.dim()];
    for (bag, factor) in factors.iter().enumerate() {
        for row in bags.rows_of(bag).filter(|row| norms[row.point] > 0.0) {
            bags.read(row.stored, &mut point);
            let along = factor * row.weight / norms[row.point].sqrt();
            gradient.row_mut(row.point).scaled_add(along, &ndarray::aview1(&point));
        }
    }
    Ok(())
}
