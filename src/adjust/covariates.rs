//! Bag-level covariates as numbers: standardised, or one column for each value of a text.

use std::collections::BTreeSet;

use ndarray::Array2;

use crate::bags::{Bags, Column, Covariate};
use crate::persist::{Reader, Writer, require};
use crate::runtime::{Job, Result, error, listing, memory};

/// How one covariate becomes columns. Each covariate has the same mean squared distance between bags.
#[derive(Clone, Debug)]
pub(crate) struct Coding {
    pub(crate) name: String,
    /// The sorted values of a text, or `None` for a number.
    pub(crate) levels: Option<Vec<String>>,
    /// For each column, what to subtract and what then to multiply by.
    pub(crate) moments: Vec<[f64; 2]>,
}

impl Coding {
    /// Of the covariates that a model predicts from.
    pub(crate) fn fit_all(bags: &Bags) -> Vec<Self> {
        Self::fit_each(&bags.predictors(), bags.len())
    }

    /// Codings under which these covariates of `count` bags together have a mean squared distance of 1.
    pub(super) fn fit_each(covariates: &[&Covariate], count: usize) -> Vec<Self> {
        let (count, wanted) = (count as f64, 1.0 / covariates.len() as f64);
        let fit = |name: &String, values: &Column| {
            let (levels, spreads): (_, Vec<[f64; 2]>) = match values {
                Column::Numbers(numbers) => {
                    let mean =
                        numbers[0] + numbers.iter().map(|number| number - numbers[0]).sum::<f64>() / count;
                    (
                        None,
                        vec![[
                            mean,
                            numbers.iter().map(|number| (number - mean).powi(2)).sum::<f64>() / count,
                        ]],
                    )
                }
                Column::Texts(texts) => {
                    let mut sorted: Vec<&String> = texts.iter().collect();
                    sorted.sort();
                    let runs = || sorted.chunk_by(|first, second| first == second);
                    let shares = runs()
                        .map(|run| run.len() as f64 / count)
                        .map(|share| [share, share * (1.0 - share)]);
                    (Some(runs().map(|run| run[0].clone()).collect()), shares.collect())
                }
            };
            let variance: f64 = spreads.iter().map(|[_, variance]| variance).sum();
            let scale = if variance > 1e-200 { (0.5 * wanted / variance).sqrt() } else { 0.0 };
            Self {
                name: name.clone(),
                levels,
                moments: spreads.iter().map(|&[mean, _]| [mean, scale]).collect(),
            }
        };
        covariates.iter().map(|covariate| fit(&covariate.name, &covariate.values)).collect()
    }

    pub(crate) fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.text(format!("{at}name"), &self.name);
        writer.names(format!("{at}levels"), self.levels.as_deref());
        writer.matrix(format!("{at}moments"), 2, self.moments.as_flattened())
    }

    pub(crate) fn read(reader: &Reader, at: &str) -> Result<Self> {
        let moments = reader.pairs(&format!("{at}moments"))?;
        let levels = reader.names(&format!("{at}levels"), Some(moments.len()))?;
        require(levels.as_ref().map_or(moments.len() == 1, |levels| levels.is_sorted()), at)?;
        Ok(Self { name: reader.text(&format!("{at}name"))?.to_owned(), levels, moments })
    }
}

/// For each covariate that is text, a number for each bag's value.
pub(crate) fn levels(bags: &Bags) -> impl Iterator<Item = Vec<usize>> {
    bags.covariates().iter().filter_map(|covariate| {
        let Column::Texts(texts) = &covariate.values else { return None };
        let levels: Vec<&String> = texts.iter().collect::<BTreeSet<_>>().into_iter().collect();
        Some(texts.iter().map(|text| levels.partition_point(|&level| level < text)).collect())
    })
}

/// A row for each bag. A text that training never saw counts as the average.
pub(crate) fn code(job: &Job, codings: &[Coding], bags: &Bags) -> Result<Array2<f64>> {
    let mut coded = memory::matrix(
        bags.len(),
        codings.iter().map(|coding| coding.moments.len()).sum(),
        "the covariates",
    )?;
    let mut first = 0;
    for Coding { name, levels, moments } in codings {
        let covariate = bags.covariates().iter().find(|covariate| covariate.name == *name);
        let covariate =
            covariate.ok_or_else(|| error!(Data, "the bags lack the model's covariate \"{name}\""))?;
        let mut set = |bag: usize, column: usize, value: f64| {
            coded[(bag, first + column)] = (value - moments[column][0]) * moments[column][1]
        };
        match (&covariate.values, levels) {
            (Column::Numbers(numbers), None) => {
                numbers.iter().enumerate().for_each(|(bag, &number)| set(bag, 0, number))
            }
            (Column::Texts(texts), Some(levels)) => {
                let mut unseen = BTreeSet::new();
                for (bag, text) in texts.iter().enumerate() {
                    match levels.binary_search(text) {
                        Ok(level) => {
                            (0..levels.len()).for_each(|column| set(bag, column, f64::from(column == level)))
                        }
                        Err(_) => drop(unseen.insert(text)),
                    }
                }
                if !unseen.is_empty() {
                    job.warn(&format!(
                        "values of \"{name}\" that training never saw count as the average: {}",
                        listing(unseen)
                    ));
                }
            }
            _ => {
                return Err(error!(
                    Data,
                    "the covariate \"{name}\" must be {} as in training",
                    if levels.is_some() { "text" } else { "a number" }
                ));
            }
        }
        first += moments.len();
    }
    Ok(coded)
}
