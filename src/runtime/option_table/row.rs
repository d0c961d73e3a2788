//! One option's row: the kind of value that it takes, and the check of a value against it.

use crate::runtime::{Result, Value, ensure, listing};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Choice(&'static [&'static str]),
    Flag,
    Whole(f64, f64),
    Real(f64, f64),
    /// Up to [`LONGEST_LIST`] values, or none.
    Wholes(f64, f64),
    /// One to [`LONGEST_LIST`] values.
    Reals(f64, f64),
    /// Any number of values.
    Table(f64, f64),
    /// One to [`LONGEST_LIST`] kernels, written as text.
    Kernels,
    Names,
    /// One kernel, written as text.
    Kernel,
}

use Kind::{Choice, Flag, Kernel, Kernels, Names, Real, Reals, Table, Whole, Wholes};

const LONGEST_LIST: usize = 64;

pub(in crate::runtime) struct Spec {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(in crate::runtime) default: &'static str,
    pub(super) doc: &'static str,
}

pub(super) const fn spec(name: &'static str, kind: Kind, default: &'static str, doc: &'static str) -> Spec {
    Spec { name, kind, default, doc }
}

pub(in crate::runtime) fn is_auto(value: &Value) -> bool {
    matches!(value, Value::Texts(texts) if texts == &["auto"])
}

fn brief(number: f64) -> String {
    let (plain, scientific) = (number.to_string(), format!("{number:e}"));
    if plain.len() > scientific.len() + 2 { scientific } else { plain }
}

impl Spec {
    pub(super) fn valid_values(&self) -> String {
        let range = |what: &str, low, high| format!("{what} from {} to {}", brief(low), brief(high));
        match self.kind {
            Choice(choices) => format!("one of {}", choices.join(", ")),
            Flag => "0 or 1".into(),
            Whole(low, high) => range("a whole number", low, high),
            Real(low, high) => range("a number", low, high),
            Wholes(low, high) => range(&format!("up to {LONGEST_LIST} whole numbers"), low, high),
            Reals(low, high) => range(&format!("1 to {LONGEST_LIST} numbers"), low, high),
            Table(low, high) => range("numbers", low, high),
            Kernels => "kernels as text".into(),
            Names => "a list of names".into(),
            Kernel => "a kernel as text".into(),
        }
    }

    pub(in crate::runtime) fn check(&self, value: &Value) -> Result<()> {
        let fit = |numbers: &[f64], count: std::ops::RangeInclusive<usize>, low, high, whole: bool| {
            count.contains(&numbers.len())
                && numbers
                    .iter()
                    .all(|number| (low..=high).contains(number) && (!whole || number.fract() == 0.0))
        };
        let valid = match (self.kind, value) {
            (Choice(choices), Value::Texts(texts)) => {
                texts.len() == 1 && choices.contains(&texts[0].as_str())
            }
            (Names, Value::Texts(_)) => true,
            (Kernels, Value::Texts(texts)) => (1..=LONGEST_LIST).contains(&texts.len()),
            (Table(low, high), Value::Numbers(numbers)) => fit(numbers, 1..=usize::MAX, low, high, false),
            (Kernel, Value::Texts(texts)) => texts.len() == 1,
            (Flag, Value::Numbers(numbers)) => fit(numbers, 1..=1, 0.0, 1.0, true),
            (Whole(low, high), Value::Numbers(numbers)) => fit(numbers, 1..=1, low, high, true),
            (Real(low, high), Value::Numbers(numbers)) => fit(numbers, 1..=1, low, high, false),
            (Wholes(low, high), Value::Numbers(numbers)) => fit(numbers, 0..=LONGEST_LIST, low, high, true),
            (Reals(low, high), Value::Numbers(numbers)) => fit(numbers, 1..=LONGEST_LIST, low, high, false),
            _ => self.default == "auto" && is_auto(value),
        };
        let given = || match value {
            Value::Numbers(numbers) if numbers.len() == 1 => brief(numbers[0]),
            Value::Numbers(numbers) if numbers.is_empty() => "an empty list".into(),
            Value::Numbers(numbers) => listing(numbers).replace('"', ""),
            Value::Texts(texts) => format!("the text {}", listing(texts)),
        };
        ensure!(
            valid,
            Option,
            "the option \"{}\" must be {}, not {}",
            self.name,
            self.valid_values(),
            given()
        );
        Ok(())
    }
}
