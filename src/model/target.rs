//! What a model predicts: classes or values, checked against the bags.

use std::collections::HashSet;

use ndarray::{Array2, Axis};

use super::labels::{LabelValues, Labels};
use crate::bags::Bags;
use crate::runtime::{Dimension, Job, Report, Result, ensure, listing};

/// Above this, squared errors would overflow.
const LARGEST_VALUE: f64 = 1e100;

#[derive(Clone, Debug)]
pub(super) enum Target {
    /// `label_type` is how the caller gave the sorted `names`: as number, text or logical.
    Classes {
        label_type: String,
        names: Vec<String>,
        observed: Vec<usize>,
    },
    Values {
        names: Option<Vec<String>>,
        observed: Array2<f64>,
    },
}

impl Target {
    /// `task` is a value of the option of that name.
    pub(super) fn new(job: &Job, bags: &Bags, labels: &Labels, task: &str) -> Result<Self> {
        let zeros_and_ones =
            |numbers: &Array2<f64>| numbers.ncols() == 1 && numbers.iter().all(|&n| n == 0.0 || n == 1.0);
        let values = match labels.join(job, bags, "label")? {
            LabelValues::Numbers(observed)
                if task == "regress" || (task == "auto" && !zeros_and_ones(&observed)) =>
            {
                ensure!(
                    observed.iter().all(|value| value.abs() <= LARGEST_VALUE),
                    Data,
                    "labels beyond 1e100 need rescaling"
                );
                return Ok(Self::Values { names: labels.output_names.clone(), observed });
            }
            values => values,
        };
        ensure!(
            task != "regress",
            Data,
            "a regression needs numbers, but the labels are {}",
            values.type_name()
        );
        ensure!(values.width() == 1, Data, "a classifier needs one column of labels, not {}", values.width());
        let (names, observed) = values.categories(0);
        ensure!(
            names.len() > 1,
            Data,
            "every bag is of the class \"{}\"; a classifier needs at least two classes",
            names[0]
        );
        Ok(Self::Classes { label_type: values.type_name().to_owned(), names, observed })
    }

    /// The search inside a fit holds groups out, and must be left with something to learn from.
    pub(super) fn check_groups(&self, groups: &[Vec<usize>]) -> Result<()> {
        let unit = if groups.iter().all(|group| group.len() == 1) { "bag" } else { "group" };
        let Self::Classes { names, observed, .. } = self else {
            ensure!(groups.len() > 1, Data, "a regression needs at least two {unit}s");
            return Ok(());
        };
        let mut counts = vec![0; names.len()];
        for group in groups {
            group
                .iter()
                .map(|&bag| observed[bag])
                .collect::<HashSet<_>>()
                .into_iter()
                .for_each(|class| counts[class] += 1);
        }
        let lone: Vec<&String> =
            names.iter().zip(counts).filter(|(_, count)| *count < 2).map(|(name, _)| name).collect();
        ensure!(
            lone.is_empty(),
            Data,
            "each class needs at least two {unit}s to be validated, but these have one: {}",
            listing(lone)
        );
        Ok(())
    }

    /// Refuses a named feature that is the outcome itself, since the model would only learn to copy it.
    pub(super) fn check_features(&self, bags: &Bags) -> Result<()> {
        let Some(features) = bags.feature_names().filter(|features| features.len() > 1) else {
            return Ok(());
        };
        for (feature, name) in features.iter().enumerate() {
            let copies = bags.bag_level_values(feature).is_some_and(|values| self.is_copied_by(&values));
            ensure!(
                !copies,
                Data,
                "the feature \"{name}\" is the outcome itself; leave it out of the features"
            );
        }
        Ok(())
    }

    fn is_copied_by(&self, values: &[f64]) -> bool {
        match self {
            Self::Values { observed, .. } => {
                // The margin allows for a copy stored in single precision.
                let close = |(label, value): (&f64, &f64)| (label - value).abs() <= 1e-6 * label.abs();
                values.iter().any(|&value| value != values[0])
                    && observed.columns().into_iter().any(|output| output.iter().zip(values).all(close))
            }
            Self::Classes { names, observed, .. } => {
                let bits = || values.iter().map(|value| value.to_bits());
                bits().collect::<HashSet<_>>().len() == names.len()
                    && bits().zip(observed).collect::<HashSet<_>>().len() == names.len()
            }
        }
    }

    /// What a learner fits: the values, or ±1 for each class. Two classes need one column, +1 for the second.
    pub(super) fn matrix(&self) -> Array2<f64> {
        match self {
            Self::Values { observed, .. } => observed.clone(),
            Self::Classes { names, observed, .. } => {
                let first = usize::from(names.len() == 2);
                let sign =
                    |(bag, column): (usize, usize)| if observed[bag] == first + column { 1.0 } else { -1.0 };
                Array2::from_shape_fn((observed.len(), names.len() - first), sign)
            }
        }
    }

    /// The names of the classes, and each bag's.
    pub(super) fn classes(&self) -> Option<(&[String], &[usize])> {
        match self {
            Self::Classes { names, observed, .. } => Some((names, observed)),
            Self::Values { .. } => None,
        }
    }

    pub(super) fn same(&self, first: usize, second: usize) -> bool {
        match self {
            Self::Classes { observed, .. } => observed[first] == observed[second],
            Self::Values { observed, .. } => observed.row(first) == observed.row(second),
        }
    }

    pub(super) fn select(&self, bags: &[usize]) -> Self {
        match self {
            Self::Classes { label_type, names, observed } => Self::Classes {
                label_type: label_type.clone(),
                names: names.clone(),
                observed: bags.iter().map(|&bag| observed[bag]).collect(),
            },
            Self::Values { names, observed } => {
                let value = |(row, output): (usize, usize)| observed[(bags[row], output)];
                Self::Values {
                    names: names.clone(),
                    observed: Array2::from_shape_fn((bags.len(), observed.ncols()), value),
                }
            }
        }
    }

    /// One column of [`Self::matrix`], as a regression.
    pub(super) fn output(&self, output: usize) -> Self {
        Self::Values { names: None, observed: self.matrix().column(output).to_owned().insert_axis(Axis(1)) }
    }

    pub(super) fn describe(&self, report: &mut Report) {
        match self {
            Self::Classes { label_type, names, observed } => {
                report.add_texts("task", ["classify"]);
                report.add_texts("classes", names);
                report.add_texts("label_type", [label_type]);
                let shape = [Dimension::new("bag", observed.len(), None), Dimension::new("output", 1, None)];
                report.add_array("observed", &shape, observed.iter().map(|&class| class as f64));
            }
            Self::Values { names, observed } => {
                report.add_texts("task", ["regress"]);
                report.add_count("outputs", observed.ncols());
                report.add_names("output_names", names.as_deref());
                let shape = [("bag", observed.nrows()), ("output", observed.ncols())]
                    .map(|(name, len)| Dimension::new(name, len, None));
                report.add_array("observed", &shape, observed.iter().copied());
            }
        }
    }
}
