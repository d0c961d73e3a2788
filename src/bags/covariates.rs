//! Values that describe a whole bag, such as a patient's age.

use super::Bags;

#[derive(Clone, Debug)]
pub(crate) struct Covariate {
    pub(crate) name: String,
    pub(crate) values: Column,
    /// Whether a model must not rely on it. Otherwise a model predicts from it.
    pub(crate) is_confounder: bool,
    /// Whether a study has found its numbers to be the names of categories.
    pub(crate) is_numbered: bool,
}

/// One value for each bag. None is missing.
#[derive(Clone, Debug)]
pub(crate) enum Column {
    Numbers(Vec<f64>),
    Texts(Vec<String>),
}

impl Covariate {
    pub(crate) fn select(&self, bags: &[usize]) -> Self {
        let values = match &self.values {
            Column::Numbers(numbers) => Column::Numbers(bags.iter().map(|&bag| numbers[bag]).collect()),
            Column::Texts(texts) => Column::Texts(bags.iter().map(|&bag| texts[bag].clone()).collect()),
        };
        Self { name: self.name.clone(), values, ..*self }
    }
}

impl Bags {
    /// Both the predictors and the confounders.
    pub(crate) fn covariates(&self) -> &[Covariate] {
        &self.covariates
    }

    pub(crate) fn predictors(&self) -> Vec<&Covariate> {
        self.covariates.iter().filter(|covariate| !covariate.is_confounder).collect()
    }

    pub(crate) fn confounders(&self) -> Vec<&Covariate> {
        self.covariates.iter().filter(|covariate| covariate.is_confounder).collect()
    }

    /// The same bags with this covariate, in place of any of the same name.
    pub(crate) fn with_covariate(&self, covariate: Covariate) -> Self {
        let mut covariates = self.covariates.to_vec();
        match covariates.iter_mut().find(|known| known.name == covariate.name) {
            Some(known) => *known = covariate,
            None => covariates.push(covariate),
        }
        Self { covariates: covariates.into(), ..self.clone() }
    }
}
