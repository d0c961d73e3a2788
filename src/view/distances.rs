//! Views that compare bags by one of the other distances. A summary is a bag's D from each reference bag.

use std::sync::Arc;

use ndarray::Array2;

use super::{Fitted, Geometry, Input, Kind, References, Shape, View};
use crate::bags::{Bags, Transform};
use crate::engine::Engine;
use crate::gram::comparison::Comparison;
use crate::persist::{Part, Reader, Writer, require};
use crate::runtime::{Report, Result, memory};

pub(super) const fn kind(name: &'static str, options: &'static [&'static str]) -> Kind {
    Kind { options, ..Kind::new(name, Distances::fit, Distances::read) }
}

pub(super) const DENSITY: Kind =
    Kind { prefers_smoother: true, ..kind("density", &["transform", "cofactors", "width"]) };
pub(super) const HAUSDORFF: Kind =
    Kind { prefers_smoother: true, needs_smoother: true, ..kind("hausdorff", &["transform", "cofactors"]) };

#[derive(Debug)]
struct Distances {
    transform: Transform,
    comparison: Comparison,
    /// The reference bags, transformed.
    references: Bags,
}

impl Distances {
    fn fit(engine: Engine, &References { name, input, encoded, options, .. }: &References) -> Result<Fitted> {
        let kind = match &options.transform {
            Some(chosen) if !encoded => chosen,
            _ if encoded || options.comparison.width.is_some() => "none",
            _ if options.cofactors.is_some() => "asinh",
            _ => "standardise",
        };
        let transform = Transform::fit_with(engine.job, kind, options.cofactors.clone(), &input.bags)?;
        let references = transform.apply(engine.job, &input.bags)?.anonymous();
        let comparison = Comparison::fit(engine, &references, name, &options.comparison)?;
        let view = Self { transform, comparison, references };
        view.references(engine).map(|summaries| (Arc::new(view) as _, summaries))
    }

    fn read(reader: &Reader, at: &str, shape: Shape) -> Result<Arc<dyn View>> {
        let references = Bags::read_part(reader, &format!("{at}training."))?;
        let comparison = Comparison::read_part(reader, &format!("{at}comparison."))?;
        let fits =
            [comparison.dim, references.dim()] == [shape.dim; 2] && references.len() == shape.references;
        require(fits, &format!("{at}training.offsets"))?;
        Ok(Arc::new(Self { transform: Transform::read(reader, at, shape.dim)?, comparison, references }))
    }
}

impl View for Distances {
    fn summarise(&self, engine: Engine, input: &Input) -> Result<Array2<f64>> {
        self.comparison.squared_distances(
            engine,
            &self.transform.apply(engine.job, &input.bags)?,
            Some(&self.references),
        )
    }

    fn references(&self, engine: Engine) -> Result<Array2<f64>> {
        self.comparison.squared_distances(engine, &self.references, None)
    }

    fn compare(
        &self,
        summaries: &Array2<f64>,
        rows: &[usize],
        columns: &[usize],
        _: &[f64],
    ) -> Result<Geometry> {
        memory::block(summaries, rows, columns).map(Geometry::of_distances)
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        self.references.write_part(writer, &format!("{at}training."))?;
        self.comparison.write_part(writer, &format!("{at}comparison."))?;
        self.transform.write(writer, at)
    }

    fn describe(&self, report: &mut Report, _: &[f64]) {
        report.add_texts("transform", [self.transform.name()]);
        self.comparison.add_settings(report);
    }
}
