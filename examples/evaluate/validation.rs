//! Fits the model to some of a folder's bags, and measures its predictions of others.

use distkern::ndarray::{Array2, ArrayView2};
use distkern::{Context, Encoder, Labels, Options};

use crate::Result;
use crate::dataset::{Dataset, bags_by_fold};
use crate::measures::Measures;

pub struct Validation<'a> {
    pub context: &'a Context,
    pub data: &'a Dataset,
    /// The model's options.
    pub options: &'a Options,
}

impl Validation<'_> {
    /// The measures on the folder's own folds or split. Each fold trains an encoder with the settings of `encoder`.
    pub fn run(&self, encoder: Option<&Encoder>) -> Result<Measures> {
        match &self.data.folds {
            Some(folds) => self.cross_validate(folds, encoder),
            None => self.test(&self.data.training, &self.data.tested, encoder),
        }
    }

    fn cross_validate(&self, folds: &Array2<f64>, encoder: Option<&Encoder>) -> Result<Measures> {
        let (bags, labels) = (&self.data.bags, &self.data.label_texts);
        let given = Labels::matrix(folds.view()).with_ids(bags.names().unwrap_or_default())?;
        let report = self.context.cross_validate(
            bags,
            &self.data.labels()?.with_folds(given),
            encoder,
            &self.options.clone().with("baselines", false)?,
        )?;
        let entry = |name| report.numbers(name).ok_or(format!("the report has no {name:?}"));
        let classes = report.texts("classes");
        let shape = (bags.len(), classes.map_or(1, <[String]>::len));
        let rounds = entry("predictions")?.chunks(shape.0 * shape.1).zip(entry("fold")?.chunks(bags.len()));
        let mut each = Vec::new();
        for (predictions, folds) in rounds {
            let predictions = ArrayView2::from_shape(shape, predictions)?;
            each.push(match classes {
                Some(classes) => Measures::of_classes(labels, classes, predictions, &bags_by_fold(folds)),
                None => Measures::of_values(&self.data.values()?, predictions.column(0)),
            });
        }
        Ok(Measures::mean(&each))
    }

    /// The measures, on the bags `tested`, of a model that is fitted to the bags `labelled`.
    pub fn test(&self, labelled: &[usize], tested: &[usize], encoder: Option<&Encoder>) -> Result<Measures> {
        let Self { context, data, options } = self;
        let model =
            context.fit_model(&context.subset(&data.bags, labelled)?, &data.labels()?, encoder, options)?;
        let kind =
            Options::new().with("type", if model.classes().is_some() { "prob" } else { "response" })?;
        let predictions = context.predict(&model, &context.subset(&data.bags, tested)?, &kind)?;
        Ok(match model.classes() {
            Some(classes) => {
                let one_fold = [(0..tested.len()).collect()];
                Measures::of_classes(
                    &select(&data.label_texts, tested),
                    classes,
                    predictions.view(),
                    &one_fold,
                )
            }
            None => Measures::of_values(&select(&data.values()?, tested), predictions.column(0)),
        })
    }

    /// The mean of [`Self::test`] over several sets of labelled bags.
    pub fn test_each(
        &self,
        sets: &[Vec<usize>],
        tested: &[usize],
        encoder: Option<&Encoder>,
    ) -> Result<Measures> {
        if sets.is_empty() {
            return Err("there is no set of labelled bags".into());
        }
        let each = sets.iter().map(|labelled| self.test(labelled, tested, encoder));
        Ok(Measures::mean(&each.collect::<Result<Vec<Measures>>>()?))
    }
}

fn select<T: Clone>(values: &[T], bags: &[usize]) -> Vec<T> {
    bags.iter().map(|&bag| values[bag].clone()).collect()
}
