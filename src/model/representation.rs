//! The first part of a model: from bags to their geometry against the reference bags.

use ndarray::{Array2, s};

use super::blend::Blend;
use super::covariates::{self, Coding};
use super::distance_kernel::DistanceKernel;
use super::geometry::{Geometry, Marks};
use super::landmark_kernel::LandmarkKernel;
use super::precomputed;
use super::set_kernel::SetKernel;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Report, Result, memory};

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

impl Similarity {
    pub(super) fn blended(&self, blend: Blend) -> Self {
        match self {
            Self::Sets(kernel) => Self::Sets(kernel.blended(blend)),
            Self::Landmarks(kernel) => Self::Landmarks(kernel.blended(blend)),
            Self::Distances(_) | Self::Precomputed => self.clone(),
        }
    }
}

impl Representation {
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
        let job = engine.job;
        let all = (0..bags.len()).collect::<Vec<usize>>();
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
