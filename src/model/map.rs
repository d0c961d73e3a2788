//! Kernel PCA of the bags, under the average of a model's candidate kernels.

use ndarray::Array2;

use super::bank::Bank;
use super::blend::Blend;
use super::geometry::Outer;
use super::search::landmark_bags;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::kernel::Kernel;
use crate::runtime::linear_algebra::{cancellable_eigen, centre_columns, product};
use crate::runtime::{Dimension, Report, Result, Settings, ensure};

pub(crate) fn map(
    engine: Engine,
    bags: &Bags,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<Report> {
    ensure!(bags.len() > 1, Data, "a map needs at least two bags");
    let job = engine.job;
    let dimensions = settings.count("dimensions");
    let landmarks = landmark_bags(bags.len(), settings)?;
    ensure!(
        landmarks.is_none() || !settings.flag("distances"),
        Option,
        "a map from landmark bags has no \"distances\""
    );
    let (representation, training) =
        Bank::fit(engine, bags, encoder, landmarks, settings)?.represent(engine, Blend::ALL)?;
    let references = training.references();
    let linear = Outer::new(Kernel::linear(), 0.0, &training)?;

    let mut centred = references.kernel(job, &linear)?;
    // With the debiased self terms on the diagonal, no axis is spent on bag size.
    centred.diag_mut().assign(&ndarray::aview1(&references.rows.self_terms));
    let means = centre_columns(centred.view_mut());
    centre_columns(centred.view_mut().reversed_axes());
    let (values, vectors) = cancellable_eigen(job, &centred)?;
    let count = values.len();
    let total = values.iter().map(|value| value.max(0.0)).sum::<f64>();
    let axis = |rank: usize| count.checked_sub(rank + 1).filter(|&index| values[index] > 1e-9 * total);
    let projection = Array2::from_shape_fn((count, dimensions), |(bag, rank)| {
        axis(rank).map_or(0.0, |index| vectors[(bag, index)] / values[index].sqrt())
    });
    let mut coordinates = match training.among {
        None => product(&centred, &projection)?,
        Some(_) => product(&training.all.gram, &projection)? - means.dot(&projection),
    };
    // An eigenvector's sign is arbitrary; pointing each axis toward its longer tail makes it repeatable.
    coordinates
        .columns_mut()
        .into_iter()
        .for_each(|mut axis| axis *= axis.fold(0.0, |skew, value| skew + value.powi(3)).signum());

    let mut report = Report::default();
    report.add_count("bags", bags.len());
    report.add_count("dimensions", dimensions);
    let by_bag = |name| Dimension::new(name, bags.len(), bags.names());
    let axes = Dimension::labelled("axis", (1..=dimensions).map(|axis| format!("axis{axis}")));
    report.add_array("coordinates", &[by_bag("bag"), axes.clone()], coordinates);
    report.add_array(
        "explained",
        &[axes],
        (0..dimensions).map(|rank| axis(rank).map_or(0.0, |index| values[index] / total)),
    );
    report.add_names("names", bags.names());
    if settings.flag("distances") {
        let distance = |index: usize| {
            if index / count == index % count {
                0.0
            } else {
                references.distance(index / count, index % count).max(0.0).sqrt()
            }
        };
        report.add_array(
            "distances",
            &[by_bag("bag"), by_bag("other_bag")],
            (0..count * count).map(distance),
        );
    }
    representation.describe(&mut report);
    Ok(report)
}
