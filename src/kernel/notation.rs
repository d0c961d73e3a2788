//! Kernels by name and as text: `0.5*gaussian(bandwidth=1 2 4) + polynomial(degree=3, offset=1)`.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{Bandwidths, Family, Kernel, Part, Term};
use crate::runtime::{Error, Result, ensure, error};

/// Each family's parameters, in the order in which they may be given without names.
const FAMILIES: [(&str, &[&str]); 12] = [
    ("gaussian", &["bandwidth"]),
    ("laplacian", &["bandwidth"]),
    ("cauchy", &["bandwidth"]),
    ("student", &["bandwidth", "power"]),
    ("inverse_multiquadric", &["bandwidth"]),
    ("matern32", &["bandwidth"]),
    ("matern52", &["bandwidth"]),
    ("energy", &[]),
    ("linear", &[]),
    ("polynomial", &["degree", "offset"]),
    ("exponential", &["rate"]),
    ("binomial", &["rate", "power"]),
];

const HIGHEST_DEGREE: f64 = 32.0;

/// Within these limits the square of a bandwidth, and of every distance that matters under it, fits an f64.
pub(super) fn check_positive(name: &str, value: f64) -> Result<()> {
    ensure!(
        (1e-100..=1e100).contains(&value),
        Argument,
        "the {name} must be from 1e-100 to 1e100, not {value:?}"
    );
    Ok(())
}

fn parameter_names(family: &str) -> Result<&'static [&'static str]> {
    FAMILIES.iter().find(|(name, _)| *name == family).map(|(_, parameters)| *parameters).ok_or_else(|| {
        error!(
            Argument,
            "there is no kernel \"{family}\"; there are {}",
            FAMILIES.map(|(name, _)| name).join(", ")
        )
    })
}

pub(super) fn part(family: &str, parameters: &[(&str, &[f64])]) -> Result<Part> {
    let known = parameter_names(family)?;
    for (index, (name, values)) in parameters.iter().enumerate() {
        let takes = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
        ensure!(
            known.contains(name),
            Argument,
            "the {family} kernel has no parameter \"{name}\"; it has {takes}"
        );
        ensure!(
            parameters[..index].iter().all(|(earlier, _)| earlier != name),
            Argument,
            "the {name} is given twice"
        );
        ensure!(
            values.len() == 1 || (*name == "bandwidth" && !values.is_empty()),
            Argument,
            "the {name} cannot be {} numbers",
            values.len()
        );
        values
            .iter()
            .filter(|&&value| *name != "offset" || value != 0.0)
            .try_for_each(|&value| check_positive(name, value))?;
    }
    let given = |wanted: &str| parameters.iter().find(|(name, _)| *name == wanted).map(|(_, values)| *values);
    let or = |wanted: &str, default: f64| given(wanted).map_or(default, |values| values[0]);
    let power = or("power", 1.0);
    let rate = or("rate", 1.0);
    let degree = or("degree", 2.0);
    ensure!(
        family != "student" || power <= 2.0,
        Argument,
        "the power of a student kernel must be at most 2, not {power}"
    );
    ensure!(
        degree.fract() == 0.0 && degree <= HIGHEST_DEGREE,
        Argument,
        "the degree must be a whole number from 1 to {HIGHEST_DEGREE}, not {degree}"
    );
    let family = match family {
        "gaussian" => Family::Gaussian,
        "laplacian" => Family::Laplacian,
        "cauchy" => Family::Cauchy,
        "student" => Family::Student { power },
        "inverse_multiquadric" => Family::InverseMultiquadric,
        "matern32" => Family::Matern32,
        "matern52" => Family::Matern52,
        "energy" => Family::Energy,
        "linear" => Family::LINEAR,
        "polynomial" => Family::Polynomial { degree: degree as u32, offset: or("offset", 1.0) },
        "exponential" => Family::Exponential { rate },
        _ => Family::Binomial { rate, power },
    };
    let (bandwidth, bandwidths) = match given("bandwidth") {
        Some(&[shared]) => (shared, Bandwidths::Shared),
        Some(by_feature) => (1.0, Bandwidths::ByFeature(by_feature.into())),
        None => (1.0, if family.has_bandwidth() { Bandwidths::Automatic } else { Bandwidths::Shared }),
    };
    Ok(Part { term: Term { family, bandwidth, weight: 1.0 }, bandwidths })
}

/// The family's name, and its parameters other than the bandwidth.
fn spell(family: Family) -> (&'static str, Vec<(&'static str, f64)>) {
    match family {
        Family::Gaussian => ("gaussian", vec![]),
        Family::Laplacian => ("laplacian", vec![]),
        Family::Cauchy => ("cauchy", vec![]),
        Family::Student { power } => ("student", vec![("power", power)]),
        Family::InverseMultiquadric => ("inverse_multiquadric", vec![]),
        Family::Matern32 => ("matern32", vec![]),
        Family::Matern52 => ("matern52", vec![]),
        Family::Energy => ("energy", vec![]),
        _ if family == Family::LINEAR => ("linear", vec![]),
        Family::Polynomial { degree, offset } => {
            ("polynomial", vec![("degree", degree.into()), ("offset", offset)])
        }
        Family::Exponential { rate } => ("exponential", vec![("rate", rate)]),
        Family::Binomial { rate, power } => ("binomial", vec![("rate", rate), ("power", power)]),
    }
}

pub(super) fn name(family: Family) -> &'static str {
    spell(family).0
}

/// The shortest text that reads back as the same number.
fn exact(number: f64) -> String {
    format!("{number:?}").trim_end_matches(".0").to_owned()
}

impl Display for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let write = |part: &Part| {
            let (name, others) = spell(part.term.family);
            let bandwidths: Vec<String> = part.bandwidths().into_iter().map(exact).collect();
            let bandwidth = (!bandwidths.is_empty()).then(|| format!("bandwidth={}", bandwidths.join(" ")));
            let others = others.into_iter().map(|(name, value)| format!("{name}={}", exact(value)));
            let parameters = bandwidth.into_iter().chain(others).collect::<Vec<_>>().join(", ");
            let weight =
                if part.term.weight == 1.0 { String::new() } else { format!("{}*", exact(part.term.weight)) };
            if parameters.is_empty() {
                format!("{weight}{name}")
            } else {
                format!("{weight}{name}({parameters})")
            }
        };
        out.write_str(&self.parts().iter().map(write).collect::<Vec<_>>().join(" + "))
    }
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A plus between a digit with an e and what follows is an exponent's sign, and joins no terms.
        let in_number = |before: &str| {
            before
                .strip_suffix(['e', 'E'])
                .is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit() || c == '.'))
        };
        let ends = text
            .match_indices('+')
            .map(|(at, _)| at)
            .filter(|&at| !in_number(&text[..at]))
            .chain([text.len()]);
        let mut start = 0;
        let terms = ends
            .map(|end| read_term(&text[std::mem::replace(&mut start, end + 1)..end]))
            .collect::<Result<Vec<_>>>()?;
        Self::sum(terms.iter().map(|(weight, kernel)| (*weight, kernel)))
    }
}

fn read_term(text: &str) -> Result<(f64, Kernel)> {
    let unreadable = || {
        error!(
            Argument,
            "cannot read the kernel \"{}\"; write it like 0.5*gaussian(bandwidth=2)",
            text.trim()
        )
    };
    let number = |text: &str| text.trim().parse::<f64>().map_err(|_| unreadable());
    let (weight, call) = text.split_once('*').unwrap_or(("1", text));
    let (family, arguments) = call.split_once('(').unwrap_or((call, ")"));
    let (family, arguments) = (family.trim(), arguments.trim_end().strip_suffix(')').ok_or_else(unreadable)?);
    let known = parameter_names(family)?;
    let mut parameters = Vec::new();
    for (position, argument) in arguments.split(',').filter(|_| !arguments.trim().is_empty()).enumerate() {
        let by_position = || Some((*known.get(position)?, argument));
        let (name, values) = argument.split_once('=').or_else(by_position).ok_or_else(unreadable)?;
        parameters.push((name.trim(), values.split_whitespace().map(number).collect::<Result<Vec<f64>>>()?));
    }
    let parameters: Vec<(&str, &[f64])> =
        parameters.iter().map(|(name, values)| (*name, &values[..])).collect();
    Ok((number(weight)?, Kernel::new(family, &parameters)?))
}
