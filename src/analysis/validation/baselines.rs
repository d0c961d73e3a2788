//! The simpler models that a cross-validation sets beside the real one, on the same folds.

use crate::adjust::covariates::{Coding, code};
use crate::adjust::size;
use crate::bags::Bags;
use crate::kernel::Kernel;
use crate::model::Study;
use crate::runtime::{Job, Result};
use crate::view::KINDS;

/// Each one's name and study. The first is that of the bag means.
pub(super) fn all(job: &Job, study: &Study) -> Result<Vec<(&'static str, Study)>> {
    let Study { bags, problem, specification, .. } = study;
    if specification.views[0].kind.is_given {
        return Ok(Vec::new());
    }
    let alone = |kind, bags: Bags| Study {
        bags,
        encoder: None,
        specification: specification.alone(kind),
        ..study.clone()
    };
    // The kernel means of bags of one point are the usual kernel model of vectors.
    let of_vectors = |bags: Bags| {
        let mut study = alone(&KINDS[0], bags);
        let options = &mut study.specification.view_options;
        (options.kernel, options.landmarks) = (Kernel::linear(), 0);
        options.transform =
            study.bags.parts().any(|part| part.has_coordinates()).then(|| "standardise".to_owned());
        study
    };
    let mean = |bags: &Bags| match bags.without_item_space() {
        Some(frequencies) => Ok(frequencies),
        None => {
            // A mean no longer shows the size of its bag, but its noise does.
            let options = &specification.view_options;
            let cap = size::choose_cap(&size::sizes(job, bags)?, problem.outcome.targets())?
                .filter(|_| options.debiased);
            bags.map_batches(job, bags.len(), |batch| {
                cap.map_or_else(|| Ok(batch.clone()), |cap| size::thin(job, batch, cap, options.seed))?
                    .means(job)
            })
        }
    };
    let mut means = of_vectors(bags.map_parts(mean)?);
    if bags.tally().is_some() {
        means.specification.outers = Some(vec![Kernel::linear()]);
    }
    let views = KINDS.iter().filter(|kind| kind.is_baseline && kind.is_default_for(bags));
    let mut all = vec![("means", means)];
    all.extend(views.map(|kind| (kind.name, alone(kind, bags.clone()))));
    if !bags.predictors().is_empty() {
        all.push((
            "covariates",
            of_vectors(Bags::of_single_points(code(job, &Coding::fit_all(bags), bags)?, None)),
        ));
    }
    Ok(all)
}
