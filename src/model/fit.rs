//! Fitting a model: the checks first, then the Gram, then the search.

use super::Model;
use super::labels::Labels;
use super::selection::{Learner, Search};
use super::set_kernel::SetKernel;
use super::target::Target;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::{Result, Settings, ensure};

/// The learners hold several bags × bags matrices, and ridge takes time cubic in the bags.
const MOST_BAGS: usize = 10_000;

pub(crate) fn fit(
    engine: Engine,
    bags: &Bags,
    labels: &Labels,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<Model> {
    let job = engine.job;
    ensure!(
        bags.len() <= MOST_BAGS,
        Memory,
        "a model can be fitted to at most {MOST_BAGS} bags, not {}",
        bags.len()
    );
    ensure!(
        encoder.is_none() || !settings.is_set("transform"),
        Option,
        "an encoder brings its own transform; leave out \"transform\""
    );
    let target = Target::new(job, bags, labels, settings.choice("task"))?;
    let learner = Learner::new(&target, settings)?;
    let groups = labels.groups_of(job, bags)?;
    target.check_groups(&groups)?;
    let inputs = match encoder {
        Some(encoder) => encoder.inputs_of(bags)?,
        None => bags.clone(),
    };
    target.check_features(&inputs)?;

    let training = match encoder {
        Some(encoder) => job.part(0.0, 0.0, || encoder.encode(engine, &inputs))?,
        None => inputs,
    };
    let (set_kernel, gram) =
        job.part(0.0, 0.9, || SetKernel::fit(engine, training, encoder.is_some(), settings))?;
    job.set_stage("selection");
    let search = Search {
        job,
        settings,
        learner,
        set_kernel: &set_kernel,
        gram: &gram,
        target: &target,
        groups: &groups,
    };
    let (choice, expansion, training_scores) = job.part(0.9, 1.0, || search.run())?;
    if settings.numbers("penalty").is_some_and(|penalties| !penalties.contains(&choice.parameter)) {
        job.warn(&format!(
            "the penalty was raised to {:.3e}, the least that is numerically safe",
            choice.parameter
        ));
    }
    Ok(Model { encoder: encoder.cloned(), set_kernel, choice, expansion, target, training_scores })
}
