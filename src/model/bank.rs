//! All candidate kernels, fitted to the reference bags without labels. Any blend of them is a representation.

use super::blend::{Blend, Grid, Summand};
use super::covariates::{self, Coding};
use super::distance_kernel::DistanceKernel;
use super::geometry::{Geometry, Marks, Scales, Training, typical_distance};
use super::landmark_kernel::{LandmarkKernel, landmark_count};
use super::precomputed;
use super::representation::{Representation, Similarity};
use super::set_kernel::{Recipe, SetKernel};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Result, Settings, ensure};

/// Options that only the method `kernel` uses.
const KERNEL_OPTIONS: [&str; 5] = ["kernel", "bandwidth", "debiased", "landmarks", "select"];
/// Options that only the methods that give distances use.
const DISTANCE_OPTIONS: [&str; 3] = ["directions", "components", "width"];
/// Among more reference bags, keeping every candidate's Gram would take over 600 MB.
const MOST_BAGS_TO_SELECT: usize = 3_000;

pub(super) struct Bank<'a> {
    bags: Bags,
    /// The sorted positions of the reference bags: all bags, or the landmarks among them.
    pub(super) references: Vec<usize>,
    encoder: Option<&'a Encoder>,
    similarity: Similarity,
    pub(super) grid: Grid,
}

fn check_options(encoded: bool, settings: Settings) -> Result<()> {
    let method = settings.choice("method");
    ensure!(
        !encoded || !settings.is_set("transform"),
        Option,
        "an encoder brings its own transform; leave out \"transform\""
    );
    ensure!(
        method != "precomputed" || !(encoded || settings.is_set("transform")),
        Option,
        "a precomputed kernel takes no encoder or transform"
    );
    let by_distance = !matches!(method, "kernel" | "precomputed");
    let of_kernels = KERNEL_OPTIONS.iter().filter(|_| method != "kernel");
    for name in of_kernels.chain(DISTANCE_OPTIONS.iter().filter(|_| !by_distance)) {
        let given = settings.uses(name) && settings.is_set(name);
        ensure!(!given, Option, "method \"{method}\" does not use the option \"{name}\"");
    }
    Ok(())
}

/// `others` are the bags that will then be compared with the `references`.
fn fit_similarity(
    engine: Engine,
    references: &Bags,
    others: Option<&Bags>,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<(Similarity, Grid)> {
    let job = engine.job;
    let points = match encoder {
        Some(encoder) => job.part(0.0, 0.0, || encoder.encode(engine, references))?,
        None => references.clone(),
    };
    match settings.choice("method") {
        "precomputed" => Ok((Similarity::Precomputed, Grid::only(precomputed::square(job, references)?))),
        "kernel" => {
            let recipe = Recipe::new(&points, encoder.is_some(), settings)?;
            let selects = settings.uses("select") && settings.flag("select");
            let mut grid = Grid::new(selects && references.len() <= MOST_BAGS_TO_SELECT);
            let Some(count) = landmark_count(&recipe, &points, others, settings)? else {
                return Ok((Similarity::Sets(SetKernel::fit(engine, points, &recipe, &mut grid)?), grid));
            };
            let kernel = LandmarkKernel::fit(engine, &points, &recipe, count, &mut grid)?;
            if !settings.is_set("landmarks") {
                job.warn(&kernel.notice());
            }
            Ok((Similarity::Landmarks(kernel), grid))
        }
        _ => {
            let (kernel, gram) = DistanceKernel::fit(engine, &points, encoder.is_some(), settings)?;
            Ok((Similarity::Distances(kernel.into()), Grid::only(gram)))
        }
    }
}

impl<'a> Bank<'a> {
    /// Fits to `bags`, or to the `landmarks` among them. Of the job's progress it takes [`Self::share`].
    pub(super) fn fit(
        engine: Engine,
        bags: &Bags,
        encoder: Option<&'a Encoder>,
        landmarks: Option<Vec<usize>>,
        settings: Settings,
    ) -> Result<Self> {
        check_options(encoder.is_some(), settings)?;
        let chosen = landmarks.as_ref().map(|landmarks| bags.subset(engine.job, landmarks)).transpose()?;
        let references = landmarks.unwrap_or_else(|| (0..bags.len()).collect());
        let (similarity, grid) = engine.job.part(0.0, Self::share(references.len(), bags.len()), || {
            let others = chosen.is_some().then_some(bags);
            fit_similarity(engine, chosen.as_ref().unwrap_or(bags), others, encoder, settings)
        })?;
        Ok(Self { bags: bags.clone(), references, encoder, similarity, grid })
    }

    /// The share of the sums that is among the reference bags.
    fn share(references: usize, bags: usize) -> f64 {
        if references == bags { 1.0 } else { references as f64 / (references + 2 * bags) as f64 }
    }

    /// A blend's representation and the training bags' geometry. It takes the rest of the job's progress.
    pub(super) fn represent(&self, engine: Engine, blend: Blend) -> Result<(Representation, Training)> {
        let (job, count) = (engine.job, self.references.len());
        let Summand { gram, biases } = self.grid.blended(blend, &(0..count).collect::<Vec<usize>>())?;
        let scales = Scales {
            typical_distance: typical_distance(&gram)?,
            largest_bias: biases.iter().copied().fold(0.0, f64::max),
            bias_spread: biases.std(0.0),
            precomputed: matches!(self.similarity, Similarity::Precomputed),
            by_distance: matches!(self.similarity, Similarity::Distances(_)),
        };
        let reference_bags = self.bags.subset(job, &self.references)?;
        let codings = Coding::fit_all(&reference_bags, scales.typical_distance);
        let references = Marks {
            self_terms: (&gram.diag() - &biases).to_vec(),
            covariates: covariates::code(job, &codings, &reference_bags)?,
        };
        let among = Geometry { gram, rows: references.clone(), columns: references.clone() };
        let (features, dim) = match self.encoder {
            Some(encoder) => (encoder.features.as_deref(), encoder.dim()),
            None if scales.precomputed => (self.bags.names(), self.bags.len()),
            None => (self.bags.feature_names(), self.bags.dim()),
        };
        let representation = Representation {
            encoder: self.encoder.cloned(),
            similarity: self.similarity.blended(blend),
            codings,
            references,
            features: features.map(<[String]>::to_vec),
            dim,
        };
        if count == self.bags.len() {
            return Ok((representation, Training { all: among, among: None, scales }));
        }
        let done = Self::share(count, self.bags.len());
        let all = job.part(done, 1.0, || representation.geometry(engine, &self.bags))?;
        Ok((representation, Training { all, among: Some(among), scales }))
    }
}
