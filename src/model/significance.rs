//! Permutation tests: do two bags differ, and do groups of bags?

use ndarray::{Array2, Axis};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::bank::Bank;
use super::blend::Blend;
use super::labels::Labels;
use super::problem::Problem;
use super::search::MOST_BAGS_IN_A_SQUARE;
use crate::bags::{Bags, Row};
use crate::encoder::Encoder;
use crate::engine::Engine;
use crate::runtime::linear_algebra::product;
use crate::runtime::{Report, Result, Settings, ensure, memory};

/// Two bags are cut into about this many blocks, and the smaller into at least this many.
const BLOCKS: usize = 256;
const FEWEST_BLOCKS: usize = 16;
/// Points of a far larger bag beyond this many blocks would add next to no power.
const MOST_BLOCKS: usize = 1024;
/// Shuffled columns of labels in one matrix product. It is fixed, because it may decide the order of the sums.
const COLUMNS_PER_TASK: usize = 48;
const TASKS_PER_BATCH: usize = 16;

/// The chance of a statistic at least as high as the first among all of them, which are exchangeable under the null.
pub(super) fn p_value(statistics: &[f64]) -> f64 {
    let bar = statistics[0] - 1e-9 * statistics[0].abs();
    statistics.iter().filter(|&&statistic| statistic >= bar || statistic.is_nan()).count() as f64
        / statistics.len() as f64
}

/// Tests whether the bags' distributions depend on their labels.
pub(crate) fn test_groups(
    engine: Engine,
    bags: &Bags,
    labels: &Labels,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<Report> {
    let (job, count) = (engine.job, bags.len());
    ensure!(count > 3, Data, "a test needs at least four bags");
    ensure!(
        count <= MOST_BAGS_IN_A_SQUARE,
        Memory,
        "a test takes at most {MOST_BAGS_IN_A_SQUARE} bags, not {count}"
    );
    ensure!(!settings.is_set("landmark_bags"), Option, "a test does not use \"landmark_bags\"");
    ensure!(!labels.has_folds() && !labels.has_weights(), Argument, "a test uses no folds or bag weights");
    let problem = Problem::new(job, bags, labels, settings)?;
    problem.target.check_features(bags)?;
    let (_, training) = job
        .part(0.0, 0.9, || Bank::fit(engine, bags, encoder, None, settings)?.represent(engine, Blend::ALL))?;
    let gram = centred_without_diagonal(training.all.gram);

    let mut random = ChaCha8Rng::seed_from_u64(settings.number("seed") as u64);
    let everyone = [(0..count).collect()];
    let total = 1 + settings.count("permutations");
    let targets = problem.target.matrix().as_standard_layout().into_owned();
    let shuffle = problem.shuffler(&everyone);
    let mut statistics = vec![dependence(&gram, &targets, &everyone)?[0]];
    while statistics.len() < total {
        job.advance(0.9 + 0.1 * statistics.len() as f64 / total as f64)?;
        let per_task = COLUMNS_PER_TASK.div_ceil(targets.ncols());
        let batch = (TASKS_PER_BATCH * per_task).min(total - statistics.len());
        let shuffles: Vec<Vec<usize>> = (0..batch).map(|_| shuffle(&mut random)).collect();
        let tasks: Vec<&[Vec<usize>]> = shuffles.chunks(per_task).collect();
        statistics.extend(job.map(tasks.len(), |task, _| dependence(&gram, &targets, tasks[task]))?.concat());
    }
    let mut report = Report::default();
    report.add_numbers("statistic", [statistics[0]]);
    report.add_numbers("p_value", [p_value(&statistics)]);
    report.add_numbers("null", statistics[1..].iter().copied());
    Ok(report)
}

/// Removes the row and column effects from the entries off the diagonal, which alone are free of bag size.
fn centred_without_diagonal(mut gram: Array2<f64>) -> Array2<f64> {
    let count = gram.nrows() as f64;
    gram.diag_mut().fill(0.0);
    let effects = gram.sum_axis(Axis(1)) / (count - 2.0);
    let overall = effects.sum() / (count - 1.0);
    gram.indexed_iter_mut()
        .filter(|((i, j), _)| i != j)
        .for_each(|((i, j), value)| *value += overall - effects[i] - effects[j]);
    gram
}

/// For each order of the rows of `targets`, the unbiased Hilbert–Schmidt independence criterion between the bags and
/// the standardised targets. One matrix product serves all the orders.
fn dependence(gram: &Array2<f64>, targets: &Array2<f64>, orders: &[Vec<usize>]) -> Result<Vec<f64>> {
    let ((count, outputs), flat_targets) = (targets.dim(), memory::flat(targets));
    let mut shuffled = memory::matrix(orders.len() * outputs, count, "the shuffled labels")?;
    for (row, values) in memory::flat_mut(&mut shuffled).chunks_mut(count).enumerate() {
        let (order, output) = (&orders[row / outputs], row % outputs);
        values
            .iter_mut()
            .zip(order)
            .for_each(|(value, source)| *value = flat_targets[source * outputs + output]);
        let mut values = ndarray::aview_mut1(values);
        values -= values.sum() / count as f64;
        values /= (values.dot(&values) / count as f64).sqrt().max(f64::MIN_POSITIVE);
    }
    let products = product(&shuffled, gram)?;
    let terms: Vec<f64> = products.rows().into_iter().zip(shuffled.rows()).map(|(a, b)| a.dot(&b)).collect();
    Ok(terms.chunks(outputs).map(|terms| terms.iter().sum::<f64>() / (count * (count - 3)) as f64).collect())
}

/// Tests whether two bags come from one distribution. Their points are dealt into blocks of one size, which
/// under the null are as exchangeable as the points, so one Gram between the blocks serves every permutation.
pub(crate) fn test_bags(
    engine: Engine,
    pair: &Bags,
    encoder: Option<&Encoder>,
    settings: Settings,
) -> Result<Report> {
    ensure!(pair.len() == 2, Argument, "this test compares exactly two bags, not {}", pair.len());
    ensure!(
        settings.choice("method") != "precomputed" && !settings.is_set("task"),
        Option,
        "a test of two bags needs their points, and takes no \"task\""
    );
    ensure!(
        pair.tally().is_none(),
        Argument,
        "a test of two bags shuffles single draws, so it takes bags of points, not count bags"
    );
    let mut random = ChaCha8Rng::seed_from_u64(settings.number("seed") as u64);
    let sides = [0, 1].map(|bag| pair.draw_rows(bag, usize::MAX, &mut random));
    let smaller = sides[0].len().min(sides[1].len());
    ensure!(smaller > 1, Data, "each bag of a test needs at least two points");
    let size = ((sides[0].len() + sides[1].len()) / BLOCKS).min(smaller / FEWEST_BLOCKS).max(1);
    let [first, second] =
        sides.map(|rows| rows.chunks_exact(size).take(MOST_BLOCKS).map(<[Row]>::to_vec).collect::<Vec<_>>());
    let labels = Labels::flags((0..first.len() + second.len()).map(|block| block < first.len()));
    let blocks = pair.regrouped(&[first, second].concat())?;
    // Blocks have no feature names to check against an outcome: a column that differs between the bags is a finding.
    let blocks = match encoder {
        Some(encoder) => encoder.inputs_of(&blocks)?,
        None => blocks,
    };
    test_groups(engine, &blocks.without_feature_names(), &labels, encoder, settings)
}
