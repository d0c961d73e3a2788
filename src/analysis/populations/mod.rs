//! Which points differ with the outcome. `docs/populations.md` explains the method.

mod assignment;
mod candidates;
mod design;
mod distinct;
mod gates;
mod grid;
mod items;
mod kinds;
mod members;
mod null;
mod report;
mod rule;
mod sample;
mod saving;
mod search;
mod seeds;
mod thresholds;
mod types;

use ndarray::Array2;

pub(crate) use null::Testing;
use rule::Rule;
use sample::Sample;
pub(crate) use types::PointTypes;

use super::shuffles::Shuffles;
use crate::model::Problem;
use crate::outcome::{Labelled, Labels, LeftOut, Outcome};
use crate::runtime::{Job, Result, ensure};

/// With more classes, the targets are codes that stand for no one class.
const MOST_TARGETS: usize = 64;

/// Populations of points, or items, whose shares of the bags differ with an outcome.
#[derive(Clone, Debug)]
pub struct Populations {
    definition: Definition,
    findings: Vec<Finding>,
    types: Option<Types>,
    /// What each target stands for, such as a class.
    targets: Vec<String>,
    has_classes: bool,
    covariates: Vec<String>,
    /// That of the best candidate, reported or not.
    p_value: f64,
    permutations: usize,
    alpha: f64,
    level: f64,
    size_cap: Option<f64>,
    /// A file leaves this out.
    cohort: Option<Cohort>,
}

#[derive(Clone, Debug)]
enum Definition {
    Gates(Gates),
    Items(Items),
}

#[derive(Clone, Debug)]
struct Gates {
    features: Option<Vec<String>>,
    /// The number that text gives to the first feature, if they have no names.
    first_position: usize,
    rules: Vec<Rule>,
    /// Each feature's median over all points.
    overall: Vec<f64>,
    /// Each population's median of each feature, and the mean percentile of its values among all points.
    medians: Array2<f64>,
    percentiles: Array2<f64>,
}

#[derive(Clone, Debug)]
struct Items {
    count: usize,
    names: Option<Vec<String>>,
    first_position: usize,
    /// Of those that were found.
    positions: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Finding {
    target: usize,
    /// The mean over the bags.
    share: f64,
    /// With its interval.
    effect: [f64; 3],
    statistic: f64,
    p_value: f64,
}

#[derive(Clone, Debug)]
struct Types {
    names: Vec<String>,
    findings: Vec<Finding>,
    /// The share of each population that is of each type.
    composition: Array2<f64>,
}

/// What is known of each bag.
#[derive(Clone, Debug)]
struct Cohort {
    names: Option<Vec<String>>,
    left_out: LeftOut,
    classes: Option<Vec<String>>,
    targets: Array2<f64>,
    /// A list for each population, and for each type.
    shares: Vec<Vec<f64>>,
    type_shares: Vec<Vec<f64>>,
}

/// What every part of one call works with.
struct Inquiry<'a> {
    sample: Sample<'a>,
    problem: &'a Problem,
    shuffles: Shuffles,
    testing: Testing,
    /// The most populations to report, if the caller chose.
    most: Option<usize>,
}

struct Searched {
    definition: Definition,
    findings: Vec<Finding>,
    shares: Vec<Vec<f64>>,
    p_value: f64,
    permutations: usize,
}

/// What each of the outcome's targets stands for, and whether those are classes.
fn target_names(job: &Job, outcome: &dyn Outcome, labels: &Labels) -> (Vec<String>, bool) {
    let count = outcome.targets().ncols();
    let names = match (outcome.classes(), labels.output_names()) {
        (Some((names, _)), _) if names.len() <= count + 1 => {
            return (names[names.len() - count..].to_vec(), true);
        }
        (Some(_), _) => vec!["rising class".into()],
        _ if outcome.spells().is_some() => vec!["risk".into()],
        (_, Some(names)) => names.to_vec(),
        _ if count == 1 => vec!["outcome".into()],
        _ => (0..count).map(|output| format!("output {}", job.position(output))).collect(),
    };
    (names, false)
}

pub(crate) fn find_populations(
    job: &Job,
    Labelled { bags, labels, left_out }: &Labelled,
    problem: &Problem,
    types: Option<PointTypes>,
    testing: Testing,
    most: Option<usize>,
) -> Result<Populations> {
    let (outcome, classes) = (&problem.outcome, problem.outcome.classes());
    let outputs = classes.map_or(outcome.targets().ncols(), |(names, _)| names.len());
    ensure!(
        outputs <= MOST_TARGETS,
        Data,
        "populations are found for at most {MOST_TARGETS} classes or outputs, not {outputs}"
    );
    bags.require_one_panel("finding populations")?;
    bags.check_categories_vary()?;
    ensure!(bags.len() > 3, Data, "finding populations needs at least four bags");
    ensure!(
        testing.alpha * (1 + testing.permutations) as f64 >= 1.0,
        Option,
        "{} permutations cannot give a p-value as low as the \"alpha\" of {}",
        testing.permutations,
        testing.alpha
    );
    let (sample, shuffles) =
        (Sample::new(job, bags, problem, testing.seed)?, Shuffles::new(job, bags, problem, testing.seed)?);
    let mut inquiry = Inquiry { sample, problem, shuffles, testing, most };
    let find = if bags.tally().is_some() { items::find } else { gates::find };
    let searched = job.part(0.0, 0.95, || find(job, &mut inquiry))?;
    let by_type = types.map(|types| job.part(0.95, 1.0, || types.summarise(job, &mut inquiry, &searched)));
    let (targets, has_classes) = target_names(job, &**outcome, labels);
    let (types, type_shares) = by_type.transpose()?.unzip();
    let Searched { definition, findings, shares, p_value, permutations } = searched;
    Ok(Populations {
        definition,
        findings,
        types,
        targets,
        has_classes,
        covariates: bags.covariates().iter().map(|covariate| covariate.name.clone()).collect(),
        p_value,
        permutations,
        alpha: testing.alpha,
        level: testing.level,
        size_cap: inquiry.sample.cap,
        cohort: Some(Cohort {
            names: bags.names().map(<[String]>::to_vec),
            left_out: left_out.clone(),
            classes: classes
                .map(|(names, observed)| observed.iter().map(|&class| names[class].clone()).collect()),
            targets: outcome.targets().clone(),
            shares,
            type_shares: type_shares.unwrap_or_default(),
        }),
    })
}
