//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use distkern::{Options, Value};

use crate::Result;
use crate::dataset::with_warnings;

const USAGE: &str = "usage: evaluate [--options 'name=value ...'] [--encoder-options 'name=value ...'] \
                     [--encoder] [--forest PYTHON] [--few COUNT] FOLDER ...";

#[derive(Default)]
pub struct Arguments {
    pub folders: Vec<PathBuf>,
    pub model_options: Assignments,
    pub encoder_options: Assignments,
    pub encoder: bool,
    /// The interpreter that runs the forest, if the forest is wanted.
    pub python: Option<OsString>,
    /// The number of labelled bags or groups in each class, if only a few are to be labelled.
    pub few: Option<usize>,
}

impl Arguments {
    pub fn parse(mut words: impl Iterator<Item = OsString>) -> Result<Self> {
        let mut parsed = Self::default();
        while let Some(word) = words.next() {
            let mut value = || words.next().ok_or(USAGE);
            match word.to_string_lossy().as_ref() {
                "--options" => parsed.model_options = Assignments::parse(&value()?.to_string_lossy())?,
                "--encoder-options" => {
                    parsed.encoder_options = Assignments::parse(&value()?.to_string_lossy())?
                }
                "--encoder" => parsed.encoder = true,
                "--forest" => parsed.python = Some(value()?),
                "--few" => {
                    let count = value()?.to_string_lossy().parse().ok().filter(|&count| count >= 2);
                    parsed.few = Some(count.ok_or("FEW must be a whole number, at least 2")?);
                }
                flag if flag.starts_with("--") => return Err(USAGE.into()),
                _ => parsed.folders.push(word.into()),
            }
        }
        if parsed.folders.is_empty() {
            return Err(USAGE.into());
        }
        if parsed.few.is_some() && parsed.python.is_some() {
            return Err("the forest is fitted to all labels, so FOREST cannot go with FEW".into());
        }
        if !parsed.encoder && parsed.few.is_none() && !parsed.encoder_options.0.is_empty() {
            return Err("ENCODER_OPTIONS needs ENCODER=1 or FEW".into());
        }
        Ok(parsed)
    }
}

/// Options that were written as `name=value name=value`.
#[derive(Default)]
pub struct Assignments(Vec<(String, Value)>);

impl Assignments {
    fn parse(text: &str) -> Result<Self> {
        let assignment = |word: &str| {
            let (name, value) =
                word.split_once('=').ok_or(format!("{word:?} is not of the form name=value"))?;
            Ok((name.to_owned(), parse_value(value)))
        };
        let parsed = Self(text.split_whitespace().map(assignment).collect::<Result<_>>()?);
        // A slip is reported here once, and not for every folder.
        parsed.options()?;
        Ok(parsed)
    }

    pub fn options(&self) -> Result<Options> {
        Ok(self
            .0
            .iter()
            .try_fold(with_warnings(), |options, (name, value)| options.with(name, value.clone()))?)
    }

    pub fn sets(&self, name: &str, text: &str) -> bool {
        self.0.contains(&(name.to_owned(), text.into()))
    }
}

/// Commas separate a list, except within a kernel's parentheses.
fn parse_value(text: &str) -> Value {
    let mut depth = 0;
    let separates = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    };
    let items: Vec<&str> = text.split_terminator(separates).collect();
    match items.iter().map(|item| item.parse()).collect() {
        Ok(numbers) => Value::Numbers(numbers),
        Err(_) => Value::Texts(items.into_iter().map(str::to_owned).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_lists_of_numbers_or_of_texts() {
        assert_eq!(parse_value("1,0.5"), Value::Numbers(vec![1.0, 0.5]));
        assert_eq!(parse_value(""), Value::Numbers(Vec::new()));
        assert_eq!(
            parse_value("linear,f(a=1,b=2)"),
            Value::Texts(vec!["linear".into(), "f(a=1,b=2)".into()])
        );
    }
}
