//! Any kernels between two sets of bags, as the fewest passes of the engine.

use ndarray::{Array2, ArrayView2};

use super::items;
use super::routes::{Group, Pass, Route, mean_norms};
use crate::bags::{Bags, Usage};
use crate::engine::{Engine, Mixture, Operands};
use crate::kernel::Kernel;
use crate::runtime::{Result, ensure, memory};

/// Going through the items costs about this many times as much for each pair as visiting pairs of points.
const COST_OF_AN_ITEM_PAIR: f64 = 8.0;

/// `a` against `b`, or against itself, packed for some kernels. Both have the same features.
pub(crate) struct PairSums<'a> {
    engine: Engine<'a>,
    kernels: Vec<Kernel>,
    /// For count bags whose passes visit pairs of items instead of pairs of points, each side's weights.
    usages: Option<Vec<Usage>>,
    sides: Vec<Bags>,
    passes: Vec<Pass<'a>>,
}

impl<'a> PairSums<'a> {
    pub(crate) fn new(engine: Engine<'a>, kernels: &[Kernel], a: &Bags, b: Option<&Bags>) -> Result<Self> {
        a.require_one_panel("this call")?;
        let sides: Vec<Bags> = std::iter::once(a).chain(b).cloned().collect();
        if !a.has_coordinates() {
            kernels.iter().try_for_each(|kernel| items::linear_weight(kernel).map(drop))?;
            return Ok(Self { engine, kernels: kernels.to_vec(), usages: None, sides, passes: Vec::new() });
        }
        // A GPU is quicker over the pairs of points than the CPU is through the items.
        let counted = engine.backend.cpu().is_some() && sides.iter().all(|bags| bags.tally().is_some());
        let usages = counted
            .then(|| sides.iter().map(Bags::usage_by_frequency).collect::<Result<Vec<_>>>())
            .transpose()?;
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
        let groups = Group::all(kernels)?;
        let used = sides.iter().zip(usages.iter().flatten());
        let items: Vec<Bags> = used.map(|(bags, usage)| bags.some_items(&usage.items)).collect();
        let pass = |group: Group| {
            let through_items = usages.is_some() && group.route != Route::Means;
            group.pack(engine, if through_items { &items } else { &sides })
        };
        let passes = groups.into_iter().map(pass).collect::<Result<_>>()?;
        Ok(Self { engine, kernels: kernels.to_vec(), usages, sides, passes })
    }

    /// Whether the engine alone sums the kernel's terms, in one pass over the points as they are.
    pub(crate) fn is_one_plain_pass(kernel: &Kernel) -> bool {
        matches!(Group::plain(std::slice::from_ref(kernel)), Ok(Some(_)))
    }

    /// G for each kernel.
    pub(crate) fn grams(&self) -> Result<Vec<Array2<f64>>> {
        self.grams_by(Operands::grams)
    }

    /// G of the only kernel, for a caller that will ask for [`Self::gradients`] next.
    pub(crate) fn gram_before_gradients(&self) -> Result<Array2<f64>> {
        Ok(self.grams_by(Operands::grams_before_gradients)?.swap_remove(0))
    }

    fn grams_by(&self, sum: fn(&Operands<'a>) -> Result<Vec<Array2<f64>>>) -> Result<Vec<Array2<f64>>> {
        if !self.sides[0].has_coordinates() {
            let gram = items::gram(self.engine, &self.sides[0], self.sides.get(1))?;
            memory::probe::<f64>((self.kernels.len() - 1) * gram.nrows(), gram.ncols(), "the Gram matrices")?;
            let copies = std::iter::repeat_n(gram, self.kernels.len()).zip(&self.kernels);
            return copies.map(|(gram, kernel)| Ok(gram * items::linear_weight(kernel)?)).collect();
        }
        let grams = |pass: &Pass<'a>| match &self.usages {
            Some(usages) if pass.route != Route::Means => {
                pass.operands.mixed_grams(Mixture { rows: &usages[0], columns: usages.get(1) })
            }
            _ => sum(&pass.operands),
        };
        self.by_kernel(grams, |gram, weight| {
            let rows = mean_norms(self.engine.job, &self.sides[0])?;
            let columns = mean_norms(self.engine.job, &self.sides[self.sides.len() - 1])?;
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
            let terms = items::self_terms(self.engine.job, &self.sides[0])?;
            let scaled = |weight: f64| terms.iter().map(|term| weight * term).collect();
            return self.kernels.iter().map(|kernel| items::linear_weight(kernel).map(scaled)).collect();
        }
        if self.usages.is_some() {
            return Self::plan(self.engine, &self.kernels, self.sides[..1].to_vec(), None)?.self_terms();
        }
        let add_norms = |terms: &mut Array2<f64>, weight: f64| {
            terms.column_mut(0).scaled_add(2.0 * weight, &mean_norms(self.engine.job, &self.sides[0])?);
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
            let sums = self.engine.job.nth_part(index, self.passes.len(), || compute(pass))?;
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
        let job = self.engine.job;
        let mut totals: Vec<Array2<f64>> = Vec::new();
        for (index, pass) in self.passes.iter().enumerate() {
            let found =
                job.nth_part(index, self.passes.len(), || pass.gradients(job, &self.sides, upstream))?;
            for (side, gradient) in found.into_iter().enumerate() {
                match totals.get_mut(side) {
                    Some(total) => *total += &gradient,
                    None => totals.push(gradient),
                }
            }
        }
        Ok(totals)
    }
}
