use ndarray::Array2;

use super::Context;
use crate::analysis::{self, ImportanceOptions, ValidationOptions};
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::model::{Model, Specification, Study};
use crate::outcome::Labels;
use crate::runtime::{Call, Options, Report, Result, ensure};

impl Context {
    /// The same bags with one more covariate, such as age, which models fitted to them will use.
    /// `values` are numbers, texts or flags, and are matched to the bags as labels are.
    pub fn with_covariate(&self, bags: &Bags, name: &str, values: &Labels) -> Result<Bags> {
        self.run(Call::Bags, &Options::new(), |engine, _| {
            Ok(bags.with_covariate(values.as_covariate(engine.job, bags, name, false)?))
        })
    }

    /// Like [`Self::with_covariate`], for a confounder such as the batch. Tests, the map and populations remove its
    /// effect, and a model is kept from relying on it.
    pub fn with_confounder(&self, bags: &Bags, name: &str, values: &Labels) -> Result<Bags> {
        self.run(Call::Bags, &Options::new(), |engine, _| {
            Ok(bags.with_covariate(values.as_covariate(engine.job, bags, name, true)?))
        })
    }

    /// Scores a model on a cohort that it was not fitted to. `docs/validation.md` lists the report's entries.
    pub fn assess(&self, model: &Model, bags: &Bags, labels: &Labels, options: &Options) -> Result<Report> {
        self.run(Call::Assess, options, |engine, settings| {
            let horizon = settings.given_numbers("horizon").map(|horizon| horizon[0]);
            analysis::assess(engine, model, bags, labels, settings.number("level"), horizon)
        })
    }

    /// Estimates how well [`Self::fit_model`] with these options would predict new bags. `encoder` is trained
    /// afresh, with its own settings, in each fold. `docs/validation.md` lists the report's entries.
    pub fn cross_validate(
        &self,
        bags: &Bags,
        labels: &Labels,
        encoder: Option<&Encoder>,
        options: &Options,
    ) -> Result<Report> {
        self.run(Call::CrossValidate, options, |engine, settings| {
            let options = ValidationOptions {
                folds: settings.count("folds"),
                repeats: settings.count("repeats"),
                are_chosen: settings.is_set("folds") || settings.is_set("repeats"),
                share: settings.flag("share"),
                permutations: settings.count("permutations"),
                baselines: settings.flag("baselines"),
                level: settings.number("level"),
            };
            analysis::cross_validate(
                engine,
                &Study::new(engine.job, bags, labels, encoder, settings)?,
                &options,
            )
        })
    }

    /// A score for each point, in the rows that the points came in, and for each class or output.
    /// The weighted mean of a bag's rows is its own score, with any covariates at their average.
    pub fn explain(&self, model: &Model, bags: &Bags, options: &Options) -> Result<Array2<f64>> {
        self.run(Call::Explain, options, |engine, _| model.explain(engine, bags))
    }

    /// How far the model's scores for `bags` move when each feature or covariate is shuffled.
    pub fn feature_importance(&self, model: &Model, bags: &Bags, options: &Options) -> Result<Report> {
        self.run(Call::Importance, options, |engine, settings| {
            let options = ImportanceOptions {
                bags: settings.count("sample_bags"),
                points: settings.count("sample_points"),
                seed: settings.number("seed") as u64,
                level: settings.number("level"),
            };
            analysis::importance(engine, model, &bags.held(engine.job)?, &options)
        })
    }

    /// The `coordinates` of the bags under kernel PCA, and the share of their variance that each axis `explained`.
    pub fn map_bags(&self, bags: &Bags, encoder: Option<&Encoder>, options: &Options) -> Result<Report> {
        self.run(Call::Map, options, |engine, settings| {
            let specification = Specification::new(settings, bags, encoder.is_some())?;
            analysis::map(
                engine,
                bags,
                encoder,
                &specification,
                settings.count("dimensions"),
                settings.flag("distances"),
            )
        })
    }

    /// The `p_value` of a permutation test that the two bags of `pair` come from one distribution.
    pub fn test_bags(&self, pair: &Bags, encoder: Option<&Encoder>, options: &Options) -> Result<Report> {
        self.run(Call::TestBags, options, |engine, settings| {
            ensure!(!settings.is_set("landmark_bags"), Option, "a test does not use \"landmark_bags\"");
            let specify = |bags: &Bags| Specification::new(settings, bags, encoder.is_some());
            analysis::test_bags(
                engine,
                &pair.held(engine.job)?,
                encoder,
                specify,
                settings.count("permutations"),
            )
        })
    }

    /// The `p_value` of a permutation test that the bags' distributions have nothing to do with their labels,
    /// once any covariates of the bags are allowed for.
    pub fn test_groups(
        &self,
        bags: &Bags,
        labels: &Labels,
        encoder: Option<&Encoder>,
        options: &Options,
    ) -> Result<Report> {
        self.run(Call::TestGroups, options, |engine, settings| {
            ensure!(!settings.is_set("landmark_bags"), Option, "a test does not use \"landmark_bags\"");
            ensure!(
                !labels.has_folds() && !labels.has_weights(),
                Argument,
                "a test uses no folds or bag weights"
            );
            analysis::test_groups(
                engine,
                Study::new(engine.job, bags, labels, encoder, settings)?,
                settings.count("permutations"),
            )
        })
    }
}
