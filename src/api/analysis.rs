use ndarray::Array2;

use super::Context;
use crate::bags::Bags;
use crate::encoder::Encoder;
use crate::model::{self, Labels, Model};
use crate::runtime::{Call, Options, Report, Result};

impl Context {
    /// The same bags with one more covariate, such as age, which models fitted to them will use.
    /// `values` are numbers, texts or flags, and are matched to the bags as labels are.
    pub fn with_covariate(&self, bags: &Bags, name: &str, values: &Labels) -> Result<Bags> {
        self.run(Call::Bags, &Options::new(), |engine, _| {
            Ok(bags.with_covariate(values.as_covariate(engine.job, bags, name)?))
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
            model::cross_validate(engine, bags, labels, encoder, settings)
        })
    }

    /// A score for each point, in the rows that the points came in, and for each class or output.
    /// The weighted mean of a bag's rows is its own score.
    pub fn explain(&self, model: &Model, bags: &Bags, options: &Options) -> Result<Array2<f64>> {
        self.run(Call::Explain, options, |engine, _| model.explain(engine, bags))
    }

    /// How far the model's scores for `bags` move when each feature or covariate is shuffled.
    pub fn feature_importance(&self, model: &Model, bags: &Bags, options: &Options) -> Result<Report> {
        self.run(Call::Importance, options, |engine, settings| model.importance(engine, bags, settings))
    }

    /// The `coordinates` of the bags under kernel PCA, and the share of their variance that each axis `explained`.
    pub fn map_bags(&self, bags: &Bags, encoder: Option<&Encoder>, options: &Options) -> Result<Report> {
        self.run(Call::Map, options, |engine, settings| model::map(engine, bags, encoder, settings))
    }

    /// The `p_value` of a permutation test that the two bags of `pair` come from one distribution.
    pub fn test_bags(&self, pair: &Bags, encoder: Option<&Encoder>, options: &Options) -> Result<Report> {
        self.run(Call::TestBags, options, |engine, settings| {
            model::test_bags(engine, pair, encoder, settings)
        })
    }

    /// The `p_value` of a permutation test that the bags' distributions have nothing to do with their labels.
    pub fn test_groups(
        &self,
        bags: &Bags,
        labels: &Labels,
        encoder: Option<&Encoder>,
        options: &Options,
    ) -> Result<Report> {
        self.run(Call::TestGroups, options, |engine, settings| {
            model::test_groups(engine, bags, labels, encoder, settings)
        })
    }
}
