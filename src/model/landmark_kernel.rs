//! A model's inner product between bags when exact sums would be slow: that of their stacked embeddings.
//! It keeps landmarks and the reference bags' embeddings, and none of their points.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::blend::{Blend, Cell, Grid, Summand};
use super::representation::ENTRIES_PER_PASS;
use super::set_kernel::{Recipe, describe_views, gram_weight};
use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::gram::landmarks::{Candidates, Landmarks, exact_cost, inner_products};
use crate::gram::size_bias;
use crate::runtime::{Job, Report, Result, Settings, ensure, memory};

/// Exact sums are kept up to this many multiply-adds, which take two cores about 5 seconds.
const MOST_EXACT_COST: f64 = 1e12;
/// Small bags get fewer landmarks, since whitening a bag costs the square of their number.
const LANDMARKS_PER_POINT_OF_A_BAG: usize = 2;
const FEWEST_LANDMARKS: usize = 128;
const USUAL_LANDMARKS: usize = 512;
/// Points that transforms and bandwidths are fitted to.
const SAMPLE: usize = 1 << 15;
/// Points on which the landmarks' own k(x, x) is measured.
const PROBES: usize = 1 << 13;

#[derive(Clone, Debug)]
pub(super) struct LandmarkKernel {
    pub(super) views: Vec<LandmarkView>,
    /// The embeddings of the reference bags.
    pub(super) references: Array2<f64>,
    pub(super) debiased: bool,
}

/// One transform, with the landmarks among its points.
#[derive(Clone, Debug)]
pub(super) struct LandmarkView {
    pub(super) transform: Transform,
    pub(super) landmarks: Landmarks,
    /// One for each kernel's Gram.
    pub(super) weights: Vec<f64>,
    /// For each kernel, the landmarks' own k(x, x), as a mean over training points.
    pub(super) own_values: Vec<f64>,
}

impl LandmarkView {
    fn embed(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        self.landmarks.embed_prepared(engine, bags, &|slice| self.transform.apply(engine.job, slice))
    }

    /// What each column of an embedding is multiplied by.
    fn scales(&self) -> impl Iterator<Item = f64> {
        self.weights.iter().flat_map(|weight| std::iter::repeat_n(weight.sqrt(), self.landmarks.count()))
    }
}

/// The number of landmarks, or `None` for exact sums. `others` will be compared with the `references` too.
pub(super) fn landmark_count(
    recipe: &Recipe,
    references: &Bags,
    others: Option<&Bags>,
    settings: Settings,
) -> Result<Option<usize>> {
    if settings.is_set("landmarks") {
        let count = settings.count("landmarks");
        ensure!(count == 0 || references.tally().is_none(), Option, "count bags do not use \"landmarks\"");
        return Ok((count > 0).then_some(count));
    }
    let cost = |others| exact_cost(&recipe.stand_ins(), references, others) * recipe.transforms.len() as f64;
    let slow = cost(None) + others.map_or(0.0, |others| cost(Some(others))) > MOST_EXACT_COST;
    let wanted =
        (LANDMARKS_PER_POINT_OF_A_BAG * references.point_count() / references.len()).next_power_of_two();
    Ok((slow && references.tally().is_none()).then(|| wanted.clamp(FEWEST_LANDMARKS, USUAL_LANDMARKS)))
}

impl LandmarkKernel {
    /// Like [`super::set_kernel::SetKernel::fit`], with `count` landmarks for each transform.
    pub(super) fn fit(
        engine: Engine,
        training: &Bags,
        recipe: &Recipe,
        count: usize,
        grid: &mut Grid,
    ) -> Result<Self> {
        let job = engine.job;
        let draw = |total: usize, seed| training.sample(job, |_| total.div_ceil(training.len()), 1, seed);
        let (sample, probes) = (draw(SAMPLE, 1)?, draw(PROBES, 2)?);
        let (mut views, mut lost) = (Vec::new(), Vec::new());
        for kind in &recipe.transforms {
            let (transform, _, kernels) = recipe.view(job, kind, &sample)?;
            let mut candidates = Candidates::new(engine, &[training], &|bags| transform.apply(job, bags), 0)?;
            let points = candidates.choose(engine, &kernels[kernels.len() / 2], count)?.points;
            let landmarks = Landmarks::new(points, kernels);
            let explained = landmarks.explained(engine, &transform.apply(job, &probes)?)?;
            lost.extend(explained.iter().map(|kept| (kept.whole - kept.own_value).max(0.0)));
            let own_values = explained.iter().map(|kept| kept.own_value).collect();
            views.push(LandmarkView {
                transform,
                landmarks,
                weights: vec![1.0; explained.len()],
                own_values,
            });
        }
        let mut fitted = Self { views, references: Array2::zeros((0, 0)), debiased: recipe.debiased };
        (fitted.references, _) = job.announced("embedding the bags", || fitted.embed(engine, training))?;
        fitted.weigh(job, training, &lost, grid)?;
        Ok(fitted)
    }

    /// Each kernel's place in the grid, and its columns of an embedding.
    fn blocks(&self) -> Vec<(Cell, Range<usize>)> {
        let (mut blocks, mut first) = (Vec::new(), 0);
        for (view, LandmarkView { landmarks, .. }) in self.views.iter().enumerate() {
            for kernel in 0..landmarks.kernels.len() {
                blocks.push((Cell { view, kernel }, first..first + landmarks.count()));
                first += landmarks.count();
            }
        }
        blocks
    }

    /// Sets the kernels' weights, and puts their Grams in the grid. `lost` is what each loses of k(x, x).
    ///
    /// The diagonal gets that back, and so do the biases. As under exact sums, this tells the learner how noisy a
    /// small bag is. Without it, it would learn bag size.
    fn weigh(&mut self, job: &Job, training: &Bags, lost: &[f64], grid: &mut Grid) -> Result<()> {
        let concentrations: Array1<f64> =
            (0..training.len()).map(|bag| training.concentration(bag)).collect();
        // The part that all bags share says nothing of size, and would only hide faint signals.
        let excess = &concentrations - concentrations.fold(1.0, |least: f64, &own| least.min(own));
        for ((cell, columns), &missing) in self.blocks().into_iter().zip(lost) {
            let block = self.references.slice(s![.., columns.clone()]).as_standard_layout().into_owned();
            let mut gram = inner_products(job, &block, &block)?;
            let mut whole = memory::copy(&gram)?;
            whole.diag_mut().scaled_add(missing, &concentrations);
            let weight = gram_weight(&whole, lost.len())?;
            self.views[cell.view].weights[cell.kernel] = weight;
            self.references.slice_mut(s![.., columns.clone()]).mapv_inplace(|value| value * weight.sqrt());
            gram *= weight;
            let mut biases = self.size_biases(training, cell, self.references.slice(s![.., columns]));
            if self.debiased {
                gram.diag_mut().scaled_add(weight * missing, &excess);
                biases.scaled_add(weight * missing, &excess);
            }
            grid.push(cell, Summand { gram, biases });
        }
        Ok(())
    }

    pub(super) fn blended(&self, blend: Blend) -> Self {
        let gain = blend.gain(self.views.len(), self.views[0].weights.len());
        let mut views = blend.views(&self.views);
        for view in &mut views {
            view.landmarks =
                blend.kernel.map_or_else(|| view.landmarks.clone(), |only| view.landmarks.under(only));
            view.weights = blend.kernels(&view.weights).iter().map(|weight| gain * weight).collect();
            view.own_values = blend.kernels(&view.own_values);
        }
        let kept = self.blocks().into_iter().filter(|(cell, _)| blend.contains(*cell));
        let columns: Vec<usize> = kept.flat_map(|(_, columns)| columns).collect();
        let references = Array2::from_shape_fn((self.references.nrows(), columns.len()), |(bag, column)| {
            gain.sqrt() * self.references[(bag, columns[column])]
        });
        Self { views, references, debiased: self.debiased }
    }

    /// Gives the training Gram the diagonal that the training bags would have as new ones.
    pub(super) fn restore_diagonal(&self, gram: &mut Array2<f64>) {
        gram.diag_mut().iter_mut().zip(self.references.rows()).for_each(|(term, row)| *term = row.dot(&row));
    }

    /// The length of an embedding.
    pub(super) fn width(&self) -> usize {
        self.views.iter().map(|view| view.landmarks.width()).sum()
    }

    /// A row for each bag, whose inner products are the model's G, and the size bias of each row's squared length.
    pub(crate) fn embed(&self, engine: Engine, bags: &Bags) -> Result<(Array2<f64>, Array1<f64>)> {
        let mut stacked = memory::matrix(bags.len(), self.width(), "the embeddings")?;
        let mut first = 0;
        for (index, view) in self.views.iter().enumerate() {
            let mut part = engine.job.nth_part(index, self.views.len(), || view.embed(engine, bags))?;
            part *= &view.scales().collect::<Array1<f64>>();
            stacked.slice_mut(s![.., first..first + part.ncols()]).assign(&part);
            first += part.ncols();
        }
        let mut biases = Array1::zeros(bags.len());
        for (cell, columns) in self.blocks() {
            biases += &self.size_biases(bags, cell, stacked.slice(s![.., columns]));
        }
        Ok((stacked, biases))
    }

    /// Under one kernel. The landmarks' own k(x, x) is taken at its training mean. Where a bag's differs from that,
    /// its distribution does too, and by far more than the error in its bias.
    fn size_biases(&self, bags: &Bags, cell: Cell, embeddings: ArrayView2<f64>) -> Array1<f64> {
        if !self.debiased {
            return Array1::zeros(bags.len());
        }
        let view = &self.views[cell.view];
        let own_value = view.weights[cell.kernel] * view.own_values[cell.kernel];
        let bias = |bag| {
            let (concentration, row) = (bags.concentration(bag), embeddings.row(bag));
            size_bias(concentration, concentration * own_value, row.dot(&row))
        };
        (0..bags.len()).map(bias).collect()
    }

    /// G between new bags and the reference bags, and the new bags' self terms, debiased if the model is.
    pub(super) fn against(&self, engine: Engine, bags: &Bags) -> Result<(Array2<f64>, Vec<f64>)> {
        let mut gram = memory::matrix(bags.len(), self.references.nrows(), "the Gram matrix")?;
        let mut self_terms = Vec::new();
        let all: Vec<usize> = (0..bags.len()).collect();
        let groups = all.chunks(ENTRIES_PER_PASS.div_ceil(self.width()));
        let count = groups.len();
        for (index, group) in groups.enumerate() {
            let (rows, biases) =
                engine.job.nth_part(index, count, || self.embed(engine, &bags.subset(engine.job, group)?))?;
            self_terms.extend(rows.rows().into_iter().zip(biases).map(|(row, bias)| row.dot(&row) - bias));
            gram.slice_mut(s![group[0]..group[0] + group.len(), ..]).assign(&inner_products(
                engine.job,
                &rows,
                &self.references,
            )?);
        }
        Ok((gram, self_terms))
    }

    /// The inner product of each point's embedding with each column of `directions`.
    pub(super) fn projections(
        &self,
        engine: Engine,
        bags: &Bags,
        directions: ArrayView2<f64>,
    ) -> Result<Array2<f64>> {
        let mut total = memory::matrix::<f64>(bags.point_count(), directions.ncols(), "the point scores")?;
        let mut rest = directions;
        for view in &self.views {
            let own;
            (own, rest) = rest.split_at(Axis(0), view.landmarks.width());
            let scaled = &own * &view.scales().collect::<Array1<f64>>().insert_axis(Axis(1));
            let prepare = |slice: &Bags| view.transform.apply(engine.job, slice);
            view.landmarks.add_projections(engine, bags, &prepare, &scaled, &mut total)?;
        }
        Ok(total)
    }

    /// What a caller who did not ask for landmarks is told.
    pub(super) fn notice(&self) -> String {
        let count = self.views[0].landmarks.count();
        format!(
            "exact sums would be slow, so the bags are compared through {count} landmarks; landmarks = 0 forces exact sums"
        )
    }

    pub(super) fn describe(&self, report: &mut Report) {
        let views =
            self.views.iter().map(|view| (&view.transform, &view.landmarks.kernels[..], &view.weights[..]));
        describe_views(report, views, self.debiased, self.views[0].landmarks.count());
    }
}
