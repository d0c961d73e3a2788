use ndarray::Array2;

use super::Context;
use crate::analysis::{self, PointTypes, Populations, Testing};
use crate::bags::Bags;
use crate::model::{LabelOptions, Problem};
use crate::outcome::Labels;
use crate::runtime::{Call, Options, Report, Result, ensure};

impl Context {
    /// The populations of points, or the items of count bags, whose shares differ with the labels once the bags'
    /// covariates are allowed for. `types` gives each point's type, in the rows that the points came in or, with the
    /// option `types_by_bag`, bag after bag. Empty text is no type.
    pub fn find_populations(
        &self,
        bags: &Bags,
        labels: &Labels,
        types: Option<&[&str]>,
        options: &Options,
    ) -> Result<Populations> {
        self.run(Call::FindPopulations, options, |engine, settings| {
            ensure!(
                !labels.has_folds() && !labels.has_weights(),
                Argument,
                "finding populations uses no folds or bag weights"
            );
            let bags = &bags.held(engine.job)?;
            let mut labelled = labels.without_missing(engine.job, bags)?;
            let problem =
                Problem::new(engine.job, &mut labelled.bags, &labelled.labels, &LabelOptions::new(settings))?;
            let testing = Testing {
                permutations: settings.count("permutations"),
                alpha: settings.number("alpha"),
                level: settings.number("level"),
                seed: settings.number("seed") as u64,
            };
            let most = settings.given_numbers("populations").map(|most| most[0] as usize);
            let by_bag = settings.flag("types_by_bag");
            let types = types
                .map(|names| PointTypes::new(engine.job, names, by_bag, bags, &labelled.left_out))
                .transpose()?;
            analysis::find_populations(engine.job, &labelled, &problem, types, testing, most)
        })
    }

    /// One column, with the position of each point's population or NaN, in the rows that the points came in. A point
    /// is in the first population whose rule it meets.
    pub fn assign_populations(
        &self,
        populations: &Populations,
        bags: &Bags,
        options: &Options,
    ) -> Result<Array2<f64>> {
        self.run(Call::AssignPopulations, options, |engine, _| {
            populations.assign(engine.job, &bags.held(engine.job)?)
        })
    }

    /// The share of each bag that is in each population.
    pub fn population_shares(
        &self,
        populations: &Populations,
        bags: &Bags,
        options: &Options,
    ) -> Result<Array2<f64>> {
        self.run(Call::AssignPopulations, options, |engine, _| {
            populations.shares(engine.job, &bags.held(engine.job)?)
        })
    }

    /// A `score` for each bag, whether it is `flagged` as unlike the others, and the `reason`.
    pub fn outliers(&self, bags: &Bags, options: &Options) -> Result<Report> {
        self.run(Call::Outliers, options, |engine, settings| {
            analysis::outliers(engine.job, &bags.held(engine.job)?, settings.number("alpha"))
        })
    }
}
