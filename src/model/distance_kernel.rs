//! A model's geometry when bags are compared by a distance, and not by an inner product.

use ndarray::Array2;

use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::gram::comparison::Comparison;
use crate::runtime::{Report, Result, Settings};

/// It gives −D/2 in place of a Gram. With self terms of zero that has the distances D, and to a learner with an
/// intercept it is as good as the inner product that they come from.
#[derive(Clone, Debug)]
pub(super) struct DistanceKernel {
    pub(super) transform: Transform,
    pub(super) comparison: Comparison,
    /// The reference bags, transformed.
    pub(super) references: Bags,
}

impl DistanceKernel {
    /// The fitted kernel, and −D/2 between the training bags. `encoded` bags get no transform.
    pub(super) fn fit(
        engine: Engine,
        training: &Bags,
        encoded: bool,
        settings: Settings,
    ) -> Result<(Self, Array2<f64>)> {
        let kind = match settings.choice("transform") {
            "auto" if encoded || settings.is_set("width") => "none",
            "auto" if settings.is_set("cofactors") => "asinh",
            "auto" => "standardise",
            chosen => chosen,
        };
        let transform = Transform::fit_with(engine.job, kind, settings.numbers("cofactors"), training)?;
        let references = transform.apply(engine.job, training)?;
        let comparison = Comparison::fit(engine, &references, settings.choice("method"), settings)?;
        let gram = comparison.squared_distances(engine, &references, None)? * -0.5;
        Ok((Self { transform, comparison, references }, gram))
    }

    pub(super) fn against(&self, engine: Engine, bags: &Bags) -> Result<Array2<f64>> {
        let points = self.transform.apply(engine.job, bags)?;
        Ok(self.comparison.squared_distances(engine, &points, Some(&self.references))? * -0.5)
    }

    pub(super) fn describe(&self, report: &mut Report) {
        report.add_texts("method", [self.comparison.name()]);
        report.add_texts("transform", [self.transform.name()]);
        self.comparison.add_settings(report);
    }
}
