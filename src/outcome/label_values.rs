//! The values of labels: numbers, texts or flags.

use ndarray::Array2;

use crate::bags::number_text;
use crate::runtime::{Result, error};

/// A missing value is NaN, empty text or `None`.
#[derive(Clone, Debug)]
pub(crate) enum LabelValues {
    Numbers(Array2<f64>),
    Texts(Vec<String>),
    Flags(Vec<Option<bool>>),
}

impl LabelValues {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.nrows(),
            Self::Texts(texts) => texts.len(),
            Self::Flags(flags) => flags.len(),
        }
    }

    pub(super) fn width(&self) -> usize {
        if let Self::Numbers(numbers) = self { numbers.ncols() } else { 1 }
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Numbers(_) => "number",
            Self::Texts(_) => "text",
            Self::Flags(_) => "logical",
        }
    }

    pub(super) fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.row(row).iter().any(|number| number.is_nan()),
            Self::Texts(texts) => texts[row].is_empty(),
            Self::Flags(flags) => flags[row].is_none(),
        }
    }

    pub(super) fn is_infinite(&self, row: usize) -> bool {
        matches!(self, Self::Numbers(numbers) if numbers.row(row).iter().any(|number| number.is_infinite()))
    }

    /// Whether they are numbers, all of which are 0 or 1.
    pub(super) fn are_bits(&self) -> bool {
        matches!(self, Self::Numbers(numbers) if numbers.iter().all(|&number| number == 0.0 || number == 1.0))
    }

    /// The numbers, which `purpose` needs.
    pub(super) fn into_numbers(self, purpose: &str) -> Result<Array2<f64>> {
        match self {
            Self::Numbers(numbers) => Ok(numbers),
            other => Err(error!(Data, "{purpose} needs numbers, but the labels are {}", other.type_name())),
        }
    }

    pub(super) fn same(&self, first: usize, second: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.row(first) == numbers.row(second),
            Self::Texts(texts) => texts[first] == texts[second],
            Self::Flags(flags) => flags[first] == flags[second],
        }
    }

    pub(super) fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(numbers) => {
                Self::Numbers(Array2::from_shape_fn((rows.len(), numbers.ncols()), |(row, output)| {
                    numbers[(rows[row], output)]
                }))
            }
            Self::Texts(texts) => Self::Texts(rows.iter().map(|&row| texts[row].clone()).collect()),
            Self::Flags(flags) => Self::Flags(rows.iter().map(|&row| flags[row]).collect()),
        }
    }

    /// The rows that have each of a column's distinct values, in the order of the values.
    pub(super) fn members(&self, column: usize) -> Vec<Vec<usize>> {
        let (names, codes) = self.categories(column);
        let mut members = vec![Vec::new(); names.len()];
        codes.iter().enumerate().for_each(|(row, &code)| members[code].push(row));
        members
    }

    /// The distinct values of a column, sorted and as text, and each row's place among them.
    pub(super) fn categories(&self, column: usize) -> (Vec<String>, Vec<usize>) {
        fn code<T: PartialOrd + Copy>(
            values: Vec<T>,
            name: impl Fn(T) -> String,
        ) -> (Vec<String>, Vec<usize>) {
            let mut distinct = values.clone();
            distinct.sort_by(|first, second| first.partial_cmp(second).expect("joined labels are never NaN"));
            distinct.dedup();
            let codes = values.iter().map(|value| distinct.partition_point(|known| known < value)).collect();
            (distinct.into_iter().map(name).collect(), codes)
        }
        match self {
            Self::Numbers(numbers) => code(numbers.column(column).to_vec(), number_text),
            Self::Texts(texts) => code(texts.iter().collect(), String::clone),
            Self::Flags(flags) => {
                code(flags.iter().map(|&flag| flag == Some(true)).collect(), |flag| flag.to_string())
            }
        }
    }
}
