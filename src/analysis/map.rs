//! Kernel PCA of the bags, under the average of the kernels of one view, without what their confounders explain.

use std::sync::Arc;

use ndarray::Array2;

use crate::adjust::{confounders, numbered};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::model::{Cohort, Specification, inputs_of_encoder};
use crate::runtime::linear_algebra::{centre_columns, product, remove_span, remove_span_twice};
use crate::runtime::{Dimension, Report, Result, ensure, memory, parallel_eigen};

pub(crate) fn map(
    engine: Engine,
    bags: &Bags,
    encoder: Option<&Encoder>,
    specification: &Specification,
    dimensions: usize,
    with_distances: bool,
) -> Result<Report> {
    ensure!(bags.len() > 1, Data, "a map needs at least two bags");
    ensure!(
        specification.reference_bags >= bags.len() || !with_distances,
        Option,
        "a map from landmark bags has no \"distances\""
    );
    let (job, bags) =
        (engine.job, &encoder.map_or_else(|| Ok(bags.clone()), |encoder| inputs_of_encoder(encoder, bags))?);
    let cohort = Cohort::fit(engine, bags, None, encoder.cloned().map(Arc::new), specification)?;
    let mut geometry = cohort.geometry(job)?;
    // With the size bias out of each bag's product with itself, no axis is spent on bag size.
    for (column, &bag) in cohort.references.iter().enumerate() {
        geometry.products[(bag, column)] -= geometry.rows.biases[bag];
    }
    let mut centred = memory::rows_of(&geometry.products, &cohort.references)?;
    let bags = &numbered::marked_without_groups(job, bags)?;
    let confounders = bags.confounders();
    let basis =
        (!confounders.is_empty()).then(|| confounders::basis_of(job, bags, &confounders)).transpose()?;
    if let Some(basis) = &basis {
        let ones = vec![1.0; cohort.references.len()];
        remove_span_twice(&mut centred, &confounders::contrasts(basis, &cohort.references, &ones)?)?;
    }
    let adjusted = with_distances.then(|| memory::copy(&centred)).transpose()?;
    let means = centre_columns(centred.view_mut());
    centre_columns(centred.view_mut().reversed_axes());
    let (values, vectors) = parallel_eigen(job, &centred)?;
    let (count, total) = (values.len(), values.iter().map(|value| value.max(0.0)).sum::<f64>());
    let axis = |rank: usize| count.checked_sub(rank + 1).filter(|&index| values[index] > 1e-9 * total);
    let mut projection = Array2::from_shape_fn((count, dimensions), |(bag, rank)| {
        axis(rank).map_or(0.0, |index| vectors[(bag, index)] / values[index].sqrt())
    });
    centre_columns(projection.view_mut());
    let mut coordinates = product(&geometry.products, &projection)? - means.dot(&projection);
    basis.iter().try_for_each(|basis| remove_span(&mut coordinates, basis))?;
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
    report.add_texts("confounders", confounders.iter().map(|confounder| &confounder.name));
    if let Some(products) = adjusted {
        let self_terms = products.diag().to_vec();
        let squares = crate::gram::into_distances(products, &self_terms, &self_terms, 0.0);
        report.add_array(
            "distances",
            &[by_bag("bag"), by_bag("other_bag")],
            squares.into_iter().map(f64::sqrt),
        );
    }
    report.add_count("reference_bags", count);
    cohort.representation.describe(&mut report, &[]);
    Ok(report)
}
