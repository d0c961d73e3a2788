//! A model's inner product between bags when exact sums would be slow: that of their stacked embeddings.
//! It keeps landmarks and the reference bags' embeddings, and none of their points.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::representation::ENTRIES_PER_PASS;
use super::set_kernel::{Recipe, describe_views, gram_weight};
use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::gram::landmarks::{Candidates, Explained, Landmarks, exact_cost, inner_products};
use crate::gram::size_bias;
use crate::runtime::{Job, Report, Result, Settings, ensure, memory};

/// Exact sums are kept up to this many multiply-adds, which take two cores about 20 seconds.
const MOST_EXACT_COST: f64 = 4e12;
/// Small bags get fewer landmarks, since whitening a bag costs the square of their number.
const LANDMARKS_PER_POINT_OF_A_BAG: usize = 2;
const FEWEST_LANDMARKS: usize = 128;
const USUAL_LANDMARKS: usize = 512;
/// Points that transforms and bandwidths are fitted to.
const SAMPLE: usize = 1 << 15;
/// Points on which the landmarks' own k(x, x) is measured.
const PROBES: usize = 1 << 13;
/// A kernel is dropped if the landmarks keep less than this share of its k(x, x).
const LEAST_EXPLAINED: f64 = 0.01;

#[derive(Clone, Debug)]
pub(super) struct LandmarkKernel {
    pub(super) views: Vec<LandmarkView>,
    /// The embeddings of the reference bags.
    pub(super) references: Array2<f64>,
    /// The mean squared length of one training point's embedding, if size biases are removed.
    pub(super) own_value: Option<f64>,
    /// The kernels that were too narrow for the landmarks, each with its transform.
    pub(super) dropped: Vec<String>,
}

/// One transform, with the landmarks among its points.
#[derive(Clone, Debug)]
pub(super) struct LandmarkView {
    pub(super) transform: Transform,
    pub(super) landmarks: Landmarks,
    /// One for each kernel's Gram.
    pub(super) weights: Vec<f64>,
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
    ) -> Result<(Self, Array2<f64>, Vec<f64>)> {
        let job = engine.job;
        let draw = |total: usize, seed| training.sample(job, |_| total.div_ceil(training.len()), 1, seed);
        let (sample, probes) = (draw(SAMPLE, 1)?, draw(PROBES, 2)?);
        let (mut views, mut kept_parts, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
        for kind in &recipe.transforms {
            let (transform, _, kernels) = recipe.view(job, kind, &sample)?;
            let mut candidates = Candidates::new(engine, &[training], &|bags| transform.apply(job, bags), 0)?;
            let points = candidates.choose(engine, &kernels[kernels.len() / 2], count)?.points;
            let all = Landmarks::new(points, kernels);
            let explained = all.explained(engine, &transform.apply(job, &probes)?)?;
            let best = explained.iter().fold(0.0, |best: f64, found| best.max(found.share()));
            let (kept, lost): (Vec<usize>, Vec<usize>) = (0..explained.len())
                .partition(|&kernel| explained[kernel].share() >= LEAST_EXPLAINED.min(best));
            dropped
                .extend(lost.iter().map(|&kernel| format!("{}: {}", transform.name(), all.kernels[kernel])));
            kept_parts.extend(kept.iter().map(|&kernel| explained[kernel]));
            views.push(LandmarkView {
                transform,
                landmarks: all.with_kernels(&kept),
                weights: vec![1.0; kept.len()],
            });
        }
        let mut fitted = Self { views, references: Array2::zeros((0, 0)), own_value: None, dropped };
        (fitted.references, _) = job.announced("embedding the bags", || fitted.embed(engine, training))?;
        let (gram, biases) = fitted.weigh(job, training, &kept_parts, recipe.debiased)?;
        Ok((fitted, gram, biases))
    }

    /// Sets the kernels' weights, and returns the training Gram and its size biases.
    ///
    /// The diagonal gets back what the landmarks lose of each point's kernel with itself, and so do the biases.
    /// As under exact sums, this tells the learner how noisy a small bag is. Without it, it would learn bag size.
    fn weigh(
        &mut self,
        job: &Job,
        training: &Bags,
        kept: &[Explained],
        debiased: bool,
    ) -> Result<(Array2<f64>, Vec<f64>)> {
        let concentrations: Array1<f64> =
            (0..training.len()).map(|bag| training.concentration(bag)).collect();
        let with_lost = |mut gram: Array2<f64>, lost: f64| {
            gram.diag_mut().scaled_add(lost, &concentrations);
            gram
        };
        let mut gram = memory::matrix::<f64>(training.len(), training.len(), "the Gram matrix")?;
        let (summed, mut first) = (kept.len() + self.dropped.len(), 0);
        // A dropped kernel is all diagonal.
        let mut lost =
            self.dropped.len() as f64 * gram_weight(&with_lost(memory::copy(&gram)?, 1.0), summed)?;
        let mut own_value = 0.0;
        let weights = self.views.iter_mut().flat_map(|view| {
            let count = view.landmarks.count();
            view.weights.iter_mut().map(move |weight| (weight, count))
        });
        for ((weight, count), kept) in weights.zip(kept) {
            let mut columns = self.references.slice_mut(s![.., first..first + count]);
            let block = columns.as_standard_layout().into_owned();
            let (part, missing) =
                (inner_products(job, &block, &block)?, (kept.whole - kept.own_value).max(0.0));
            *weight = gram_weight(&with_lost(memory::copy(&part)?, missing), summed)?;
            gram.scaled_add(*weight, &part);
            columns *= weight.sqrt();
            own_value += *weight * kept.own_value;
            lost += *weight * missing;
            first += count;
        }
        if !debiased {
            return Ok((gram, vec![0.0; training.len()]));
        }
        self.own_value = Some(own_value);
        // The part that all bags share says nothing of size, and would only hide faint signals.
        let added = lost * (&concentrations - concentrations.fold(1.0, |least: f64, &own| least.min(own)));
        gram.diag_mut().scaled_add(1.0, &added);
        Ok((gram, (Array1::from(self.size_biases(training, &self.references)) + added).to_vec()))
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
    pub(crate) fn embed(&self, engine: Engine, bags: &Bags) -> Result<(Array2<f64>, Vec<f64>)> {
        let (mut stacked, mut first) = (memory::matrix(bags.len(), self.width(), "the embeddings")?, 0);
        for (index, view) in self.views.iter().enumerate() {
            let mut part = engine.job.nth_part(index, self.views.len(), || view.embed(engine, bags))?;
            part *= &view.scales().collect::<Array1<f64>>();
            stacked.slice_mut(s![.., first..first + part.ncols()]).assign(&part);
            first += part.ncols();
        }
        let biases = self.size_biases(bags, &stacked);
        Ok((stacked, biases))
    }

    /// The landmarks' own k(x, x) is taken at its training mean. Where a bag's differs from that, its
    /// distribution does too, and by far more than the error in its bias.
    fn size_biases(&self, bags: &Bags, embeddings: &Array2<f64>) -> Vec<f64> {
        let Some(own_value) = self.own_value else { return vec![0.0; bags.len()] };
        let bias = |bag| {
            let (concentration, row) = (bags.concentration(bag), embeddings.row(bag));
            size_bias(concentration, concentration * own_value, row.dot(&row))
        };
        (0..bags.len()).map(bias).collect()
    }

    /// G between new bags and the reference bags, and the new bags' self terms, debiased if the model is.
    pub(super) fn against(&self, engine: Engine, bags: &Bags) -> Result<(Array2<f64>, Vec<f64>)> {
        let (mut gram, mut self_terms) =
            (memory::matrix(bags.len(), self.references.nrows(), "the Gram matrix")?, Vec::new());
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
        let dropped = match self.dropped.len() {
            0 => String::new(),
            dropped => format!(", without the {dropped} kernels that are too narrow for them"),
        };
        format!(
            "exact sums would be slow, so the bags are compared through {count} landmarks{dropped}; landmarks = 0 forces exact sums"
        )
    }

    pub(super) fn describe(&self, report: &mut Report) {
        let views =
            self.views.iter().map(|view| (&view.transform, &view.landmarks.kernels[..], &view.weights[..]));
        describe_views(report, views, self.own_value.is_some(), self.views[0].landmarks.count());
        report.add_texts("dropped_kernels", &self.dropped);
    }
}
