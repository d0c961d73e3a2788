//! The part of a model that needs no labels: from bags to their geometry against the reference bags.

use ndarray::{Array2, s};

use super::covariates::{self, Coding};
use super::distance_kernel::DistanceKernel;
use super::geometry::{Geometry, Marks, Scales, Training, typical_distance};
use super::landmark_kernel::{LandmarkKernel, landmark_count};
use super::precomputed;
use super::set_kernel::{Recipe, SetKernel};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Report, Result, Settings, ensure, memory};

/// New bags are taken as many at a time as keep a Gram at about this many entries.
pub(super) const ENTRIES_PER_PASS: usize = 1 << 22;

#[derive(Clone, Debug)]
pub(super) struct Representation {
    pub(super) encoder: Option<Encoder>,
    pub(super) similarity: Similarity,
    pub(super) codings: Vec<Coding>,
    /// Of the reference bags: all training bags, or the landmarks among them.
    pub(super) references: Marks,
    /// The features of the bags that it takes, and their number.
    pub(super) features: Option<Vec<String>>,
    pub(super) dim: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Similarity {
    Sets(SetKernel),
    Distances(Box<DistanceKernel>),
    Landmarks(LandmarkKernel),
    Precomputed,
}

/// Options that only the method `kernel` uses.
const KERNEL_OPTIONS: [&str; 4] = ["kernel", "bandwidth", "debiased", "landmarks"];
/// Options that only the methods that give distances use.
const DISTANCE_OPTIONS: [&str; 3] = ["directions", "components", "width"];

impl Representation {
    /// Fits to `bags`, or to the `landmarks` among them.
    pub(super) fn fit(
        engine: Engine,
        bags: &Bags,
        encoder: Option<&Encoder>,
        landmarks: Option<&[usize]>,
        settings: Settings,
    ) -> Result<(Self, Training)> {
        let Some(landmarks) = landmarks else { return Self::fit_all(engine, bags, None, encoder, settings) };
        let job = engine.job;
        let share = landmarks.len() as f64 / (landmarks.len() + 2 * bags.len()) as f64;
        let (fitted, among) = job.part(0.0, share, || {
            Self::fit_all(engine, &bags.subset(job, landmarks)?, Some(bags), encoder, settings)
        })?;
        let all = job.part(share, 1.0, || fitted.geometry(engine, bags))?;
        Ok((fitted, Training { all, among: Some(among.all), scales: among.scales }))
    }

    /// `others` are the bags that will then be compared with these.
    fn fit_all(
        engine: Engine,
        bags: &Bags,
        others: Option<&Bags>,
        encoder: Option<&Encoder>,
        settings: Settings,
    ) -> Result<(Self, Training)> {
        let (job, method) = (engine.job, settings.choice("method"));
        ensure!(
            encoder.is_none() || !settings.is_set("transform"),
            Option,
            "an encoder brings its own transform; leave out \"transform\""
        );
        let by_distance = !matches!(method, "kernel" | "precomputed");
        let unused = KERNEL_OPTIONS
            .iter()
            .filter(|_| method != "kernel")
            .chain(DISTANCE_OPTIONS.iter().filter(|_| !by_distance));
        for name in unused {
            ensure!(!settings.is_set(name), Option, "method \"{method}\" does not use the option \"{name}\"");
        }
        let (mut features, mut dim) = (bags.feature_names(), bags.dim());
        let points = match encoder {
            Some(encoder) => {
                (features, dim) = (encoder.features.as_deref(), encoder.dim());
                job.part(0.0, 0.0, || encoder.encode(engine, bags))?
            }
            None => bags.clone(),
        };
        let (similarity, gram, biases) = if method == "precomputed" {
            ensure!(
                encoder.is_none() && !settings.is_set("transform"),
                Option,
                "a precomputed kernel takes no encoder or transform"
            );
            (features, dim) = (bags.names(), bags.len());
            (Similarity::Precomputed, precomputed::square(job, bags)?, vec![0.0; bags.len()])
        } else if by_distance {
            let (kernel, gram) = DistanceKernel::fit(engine, &points, encoder.is_some(), settings)?;
            (Similarity::Distances(kernel.into()), gram, vec![0.0; bags.len()])
        } else {
            let recipe = Recipe::new(&points, encoder.is_some(), settings)?;
            match landmark_count(&recipe, &points, others, settings)? {
                Some(count) => {
                    let (kernel, gram, biases) = LandmarkKernel::fit(engine, &points, &recipe, count)?;
                    if !settings.is_set("landmarks") {
                        job.warn(&kernel.notice());
                    }
                    (Similarity::Landmarks(kernel), gram, biases)
                }
                None => {
                    let (kernel, gram, biases) = SetKernel::fit(engine, points, &recipe)?;
                    (Similarity::Sets(kernel), gram, biases)
                }
            }
        };
        let scales = Scales {
            typical_distance: typical_distance(&gram)?,
            largest_bias: biases.iter().copied().fold(0.0, f64::max),
            bias_spread: ndarray::aview1(&biases).std(0.0),
            precomputed: method == "precomputed",
            by_distance,
        };
        let codings = Coding::fit_all(bags, scales.typical_distance);
        let self_terms = gram.diag().iter().zip(biases).map(|(term, bias)| term - bias).collect();
        let references = Marks { self_terms, covariates: covariates::code(job, &codings, bags)? };
        let all = Geometry { gram, rows: references.clone(), columns: references.clone() };
        let features = features.map(<[String]>::to_vec);
        Ok((
            Self { encoder: encoder.cloned(), similarity, codings, references, features, dim },
            Training { all, among: None, scales },
        ))
    }

    pub(super) fn reference_count(&self) -> usize {
        self.references.self_terms.len()
    }

    /// The bags with just the model's features, in its order.
    pub(super) fn inputs_of(&self, bags: &Bags) -> Result<Bags> {
        match (&self.encoder, &self.similarity) {
            (Some(encoder), _) => encoder.inputs_of(bags),
            (None, Similarity::Precomputed) => Ok(bags.clone()),
            (None, _) => bags.matched(self.features.as_deref(), self.dim, "the model"),
        }
    }

    /// The points as the similarity sees them.
    pub(super) fn points_of(&self, engine: Engine, bags: &Bags) -> Result<Bags> {
        match &self.encoder {
            Some(encoder) => engine.job.part(0.0, 0.0, || encoder.encode(engine, bags)),
            None => self.inputs_of(bags),
        }
    }

    /// Calls `visit` on consecutive runs of `bags`, with the first one's position, their points and their geometry.
    pub(super) fn in_passes(
        &self,
        engine: Engine,
        bags: &Bags,
        mut visit: impl FnMut(usize, &Bags, Geometry) -> Result<()>,
    ) -> Result<()> {
        let (job, all) = (engine.job, (0..bags.len()).collect::<Vec<usize>>());
        let covariates = covariates::code(job, &self.codings, bags)?;
        let passes = all.chunks(ENTRIES_PER_PASS.div_ceil(self.reference_count()));
        let count = passes.len();
        for (index, pass) in passes.enumerate() {
            job.nth_part(index, count, || {
                let points = self.points_of(engine, &bags.subset(job, pass)?)?;
                let (gram, self_terms) = match &self.similarity {
                    Similarity::Sets(set_kernel) => set_kernel.against(engine, &points)?,
                    Similarity::Distances(kernel) => {
                        (kernel.against(engine, &points)?, vec![0.0; pass.len()])
                    }
                    Similarity::Landmarks(kernel) => kernel.against(engine, &points)?,
                    Similarity::Precomputed => (
                        precomputed::rows(&points, self.features.as_deref(), self.dim)?,
                        vec![0.0; pass.len()],
                    ),
                };
                let rows = Marks { self_terms, covariates: memory::rows_of(&covariates, pass)? };
                visit(pass[0], &points, Geometry { gram, rows, columns: self.references.clone() })
            })?;
        }
        Ok(())
    }

    pub(super) fn geometry(&self, engine: Engine, bags: &Bags) -> Result<Geometry> {
        let mut gram = memory::matrix(bags.len(), self.reference_count(), "the Gram matrix")?;
        let mut rows = Marks {
            self_terms: Vec::new(),
            covariates: Array2::zeros((bags.len(), self.references.covariates.ncols())),
        };
        self.in_passes(engine, bags, |first, points, part| {
            gram.slice_mut(s![first..first + points.len(), ..]).assign(&part.gram);
            rows.covariates.slice_mut(s![first..first + points.len(), ..]).assign(&part.rows.covariates);
            rows.self_terms.extend(part.rows.self_terms);
            Ok(())
        })?;
        Ok(Geometry { gram, rows, columns: self.references.clone() })
    }

    pub(super) fn describe(&self, report: &mut Report) {
        report.add_count("dim", self.dim);
        report.add_names("features", self.features.as_deref());
        report.add_texts("covariates", self.codings.iter().map(|coding| &coding.name));
        report.add_count("encoder", self.encoder.is_some().into());
        report.add_count("reference_bags", self.reference_count());
        match &self.similarity {
            Similarity::Sets(set_kernel) => set_kernel.describe(report),
            Similarity::Distances(kernel) => kernel.describe(report),
            Similarity::Landmarks(kernel) => kernel.describe(report),
            Similarity::Precomputed => report.add_texts("method", ["precomputed"]),
        }
    }
}
