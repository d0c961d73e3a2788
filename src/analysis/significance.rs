//! Permutation tests: do two bags differ, and do groups of bags?

use std::sync::Arc;

use super::dependence::{Blocks, Dependence};
use super::effects;
use super::shuffles::Shuffles;
use crate::adjust::confounders::{self, group_means};
use crate::adjust::copies::group_numbers;
use crate::bags::{Bags, Row};
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::kernel::Kernel;
use crate::model::{MOST_BAGS_IN_A_SQUARE, Problem, Specification, Study, inputs_of_encoder};
use crate::outcome::{self, Labels, LeftOut};
use crate::runtime::linear_algebra::orthonormal;
use crate::runtime::{Report, Result, ensure, memory};

/// Two bags are cut into about this many blocks, and the smaller into at least this many.
const BLOCKS: usize = 256;
const FEWEST_BLOCKS: usize = 16;
/// Points of a far larger bag beyond this many blocks would add next to no power.
const MOST_BLOCKS: usize = 1024;
/// Shuffled columns of labels in one matrix product. It is fixed, because it may decide the order of the sums.
const COLUMNS_PER_TASK: usize = 48;
const TASKS_PER_BATCH: usize = 16;

/// Tests whether the bags' distributions depend on their labels, once their covariates are allowed for.
pub(crate) fn test_groups(engine: Engine, mut study: Study, permutations: usize) -> Result<Report> {
    let (job, count) = (engine.job, study.bags.len());
    ensure!(count > 3, Data, "a test needs at least four bags");
    ensure!(
        count <= MOST_BAGS_IN_A_SQUARE,
        Memory,
        "a test takes at most {MOST_BAGS_IN_A_SQUARE} bags, not {count}"
    );
    (study.specification.reference_bags, study.specification.outers) = (count, Some(vec![Kernel::linear()]));
    let Study { bags, problem, specification, .. } = &study;
    let mut shuffles = Shuffles::new(job, bags, problem, specification.view_options.seed)?;
    let mut basis = confounders::basis(job, bags)?;
    let mut gram = job.part(0.0, 0.9, || study.cohort(engine)?.geometry(job))?.products;
    let (blocks, mut report) = (Blocks(shuffles.mixed.clone()), Report::default());
    let (mut targets, mut groups) = (problem.outcome.targets().clone(), problem.groups.clone());
    // The rows that are tested, each as its bags.
    let mut units: Vec<Vec<usize>> = (0..count).map(|bag| vec![bag]).collect();
    if blocks.0.is_empty() && groups.len() < count && groups.len() > basis.ncols() + 2 {
        // Each group then counts once, however many bags it has.
        units = std::mem::replace(&mut groups, units[..problem.groups.len()].to_vec());
        gram = group_means(&memory::copy(&group_means(&gram, &units)?.t())?, &units)?;
        (targets, basis) = (group_means(&targets, &units)?, orthonormal(&group_means(&basis, &units)?)?);
    }
    effects::describe(job, &mut report, &gram, (bags, &units), &targets, &blocks)?;
    let dependence = Dependence::new(job, gram, basis, &targets, &blocks, &groups)?;

    let (unit_of, total) = (group_numbers(&units), 1 + permutations);
    let mut statistics = dependence.statistics(&[(0..units.len()).collect()])?;
    while statistics.len() < total {
        job.advance(0.9 + 0.1 * statistics.len() as f64 / total as f64)?;
        let per_task = COLUMNS_PER_TASK.div_ceil(dependence.residuals.ncols());
        let by_unit = |donors: Vec<usize>| units.iter().map(|unit| unit_of[donors[unit[0]]]).collect();
        let orders: Vec<Vec<usize>> = (0..(TASKS_PER_BATCH * per_task).min(total - statistics.len()))
            .map(|_| by_unit(shuffles.draw()))
            .collect();
        let tasks: Vec<&[Vec<usize>]> = orders.chunks(per_task).collect();
        statistics.extend(job.map(tasks.len(), |task, _| dependence.statistics(tasks[task]))?.concat());
    }
    report.add_numbers("statistic", [statistics[0]]);
    shuffles.describe(&mut report, &statistics);
    report.add_numbers("null", statistics[1..].iter().copied());
    report.add_texts("covariates", bags.covariates().iter().map(|covariate| &covariate.name));
    study.left_out.describe(&mut report);
    Ok(report)
}

/// Tests whether two bags come from one distribution. Their points are dealt into blocks of one size, which
/// under the null are as exchangeable as the points, so one Gram between the blocks serves every permutation.
/// `specify` gives the specification for those blocks.
pub(crate) fn test_bags(
    engine: Engine,
    pair: &Bags,
    encoder: Option<&Encoder>,
    specify: impl Fn(&Bags) -> Result<Specification>,
    permutations: usize,
) -> Result<Report> {
    pair.require_one_panel("a test of two bags")?;
    ensure!(pair.len() == 2, Argument, "this test compares exactly two bags, not {}", pair.len());
    ensure!(
        pair.tally().is_none(),
        Argument,
        "a test of two bags shuffles single draws, so it takes bags of points, not count bags"
    );
    let Specification { views, view_options, .. } = specify(pair)?;
    ensure!(
        !views[0].kind.is_given,
        Option,
        "a test of two bags needs their points, so it takes no precomputed kernel"
    );
    let pair = encoder.map_or_else(|| Ok(pair.clone()), |encoder| inputs_of_encoder(encoder, pair))?;
    let sides = [0, 1].map(|bag| pair.shuffled_rows(bag, view_options.seed + bag as u64));
    let smaller = sides[0].len().min(sides[1].len());
    ensure!(smaller > 1, Data, "each bag of a test needs at least two points");
    let size = ((sides[0].len() + sides[1].len()) / BLOCKS).min(smaller / FEWEST_BLOCKS).max(1);
    let [first, second] =
        sides.map(|rows| rows.chunks_exact(size).take(MOST_BLOCKS).map(<[Row]>::to_vec).collect::<Vec<_>>());
    let labels = Labels::flags((0..first.len() + second.len()).map(|block| block < first.len()));
    let bags = pair.regrouped(&[first, second].concat())?;
    let problem = Problem::plain(outcome::of(engine.job, &bags, &labels, None)?);
    let (labels, encoder) = (Arc::new(labels), encoder.cloned().map(Arc::new));
    let (specification, left_out) = (specify(&bags)?, LeftOut::default());
    let mut report =
        test_groups(engine, Study { bags, labels, left_out, problem, encoder, specification }, permutations)?;
    // Shares of the variation among the blocks would depend on the blocks' size.
    report.remove("terms");
    Ok(report)
}
