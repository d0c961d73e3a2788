//! Which points differ with the outcome. `docs/populations.md` explains the method.

mod assignment;
mod candidates;
mod design;
mod distinct;
mod gates;
mod grid;
mod kinds;
mod null;
mod report;
mod rule;
mod sample;
mod saving;
mod search;
mod seeds;
mod thresholds;

use ndarray::Array2;

pub(crate) use null::Testing;
use rule::Rule;
use sample::Sample;

use super::shuffles::Shuffles;
use crate::bags::{Bags, Row};
use crate::model::Problem;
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

/// Each point's type, and where a point of the searched bags is in that list.
pub(crate) struct PointTypes<'a> {
    pub(crate) names: &'a [&'a str],
    /// The bags as the caller gave them, and the position among those of each bag that is searched.
    pub(crate) given: &'a Bags,
    pub(crate) kept: &'a [usize],
}

impl<'a> PointTypes<'a> {
    fn check(&self) -> Result<Vec<String>> {
        let (count, points) = (self.names.len(), self.given.point_count());
        ensure!(self.given.tally().is_none(), Argument, "count bags take no types; their items are reported");
        ensure!(
            count == points,
            Data,
            "there are {count} types for {points} points; give one for each point"
        );
        kinds::type_names(self.names)
    }

    fn of(&self, bags: &Bags, bag: usize, row: Row) -> &'a str {
        let point = self.given.offsets()[self.kept[bag]] + row.point - bags.offsets()[bag];
        self.names[self.given.caller_rows().map_or(point, |rows| rows[point])]
    }
}

/// What each of the outcome's targets stands for.
fn target_names(problem: &Problem) -> Vec<String> {
    let count = problem.outcome.targets().ncols();
    match problem.outcome.classes() {
        Some((names, _)) => names[names.len() - count..].to_vec(),
        None if count == 1 => vec!["outcome".into()],
        None => (1..=count).map(|output| format!("output {output}")).collect(),
    }
}

pub(crate) fn find_populations(
    job: &Job,
    bags: &Bags,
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
    let type_names = types.as_ref().map(PointTypes::check).transpose()?;
    let (sample, shuffles) =
        (Sample::new(job, bags, problem, testing.seed)?, Shuffles::new(job, bags, problem, testing.seed)?);
    let mut inquiry = Inquiry { sample, problem, shuffles, testing, most };
    let find = if bags.tally().is_some() { kinds::find_items } else { gates::find };
    let searched = job.part(0.0, 0.95, || find(job, &mut inquiry))?;
    let by_type = types.zip(type_names).map(|(types, names)| {
        job.part(0.95, 1.0, || {
            kinds::by_type(job, &mut inquiry, &searched, names, |bag, row| types.of(bags, bag, row))
        })
    });
    let (types, type_shares) = by_type.transpose()?.unzip();
    let Searched { definition, findings, shares, p_value, permutations } = searched;
    Ok(Populations {
        definition,
        findings,
        types,
        targets: target_names(problem),
        has_classes: classes.is_some(),
        covariates: bags.covariates().iter().map(|covariate| covariate.name.clone()).collect(),
        p_value,
        permutations,
        alpha: testing.alpha,
        level: testing.level,
        size_cap: inquiry.sample.cap,
        cohort: Some(Cohort {
            names: bags.names().map(<[String]>::to_vec),
            classes: classes
                .map(|(names, observed)| observed.iter().map(|&class| names[class].clone()).collect()),
            targets: outcome.targets().clone(),
            shares,
            type_shares: type_shares.unwrap_or_default(),
        }),
    })
}
