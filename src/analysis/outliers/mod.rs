//! Bags that are unlike the others, found without labels or a fit. `docs/outliers.md` explains the method.

mod deviates;
mod measurements;

use deviates::Deviate;
use measurements::{Aspect, Measurement};

use crate::bags::Bags;
use crate::runtime::{Dimension, Job, Report, Result, ensure};

const FEWEST_BAGS: usize = 5;
/// A bag that is only off as a whole names this many of its worst features.
const NAMED: usize = 3;

/// A measurement, with each bag's deviate. Their p-values allow for all the measurements.
struct Tested {
    measurement: Measurement,
    deviates: Vec<Deviate>,
}

/// Bonferroni's correction, in which these measurements share one of `parts` equal parts of `alpha`.
fn test(job: &Job, measurements: Vec<Measurement>, alpha: f64, parts: usize) -> Result<Vec<Tested>> {
    let tests = (parts * measurements.len()) as f64;
    let adjusted = |own: Deviate| Deviate { p_value: (own.p_value * tests).min(1.0), ..own };
    let deviates = job.map(measurements.len(), |index, _| {
        Ok(deviates::of(&measurements[index], alpha / tests).into_iter().map(adjusted).collect())
    })?;
    Ok(measurements
        .into_iter()
        .zip(deviates)
        .map(|(measurement, deviates)| Tested { measurement, deviates })
        .collect())
}

/// The root mean square of each bag's deviates, which shows a bag that is a little off in many features.
fn overall(tested: &[Tested], bags: usize) -> Measurement {
    let count = tested.len() as f64;
    let size =
        |bag: usize| (tested.iter().map(|own| own.deviates[bag].size.powi(2)).sum::<f64>() / count).sqrt();
    Measurement {
        aspect: Aspect::Strangeness,
        names: Vec::new(),
        amounts: (0..bags).map(size).collect(),
        variances: vec![0.5 / count; bags],
    }
}

/// What is off in a flagged bag, worst first.
fn reason(tested: &[Tested], bag: usize, alpha: f64) -> String {
    let mut named: Vec<&Tested> = tested.iter().filter(|own| !own.measurement.names.is_empty()).collect();
    named.sort_by(|a, b| b.deviates[bag].size.abs().total_cmp(&a.deviates[bag].size.abs()));
    let is_off = |own: &&Tested| own.deviates[bag].p_value <= alpha;
    if named.iter().any(is_off) {
        named.retain(is_off)
    } else {
        named.truncate(NAMED)
    }
    // Ranks stretch and squeeze a feature that has moved, so its spread then says nothing.
    let shifted: Vec<&Vec<String>> = named
        .iter()
        .filter(|own| own.measurement.aspect == Aspect::Level)
        .map(|own| &own.measurement.names)
        .collect();
    named
        .retain(|own| own.measurement.aspect != Aspect::Spread || !shifted.contains(&&own.measurement.names));
    let mut parts: Vec<String> = Vec::new();
    for Tested { measurement: Measurement { names, aspect, .. }, deviates } in named {
        let part = format!("{} {}", names[bag % names.len()], aspect.word(deviates[bag].size));
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    parts.join(", ")
}

/// `alpha` is the chance of any flag in a cohort that has no bad bag.
pub(crate) fn outliers(job: &Job, bags: &Bags, alpha: f64) -> Result<Report> {
    let (count, panels) = (bags.len(), bags.parts().count());
    ensure!(count >= FEWEST_BAGS, Data, "finding outliers needs at least {FEWEST_BAGS} bags, not {count}");
    let mut tested = Vec::new();
    for (index, part) in bags.parts().enumerate() {
        let prefix = part.panel_name().filter(|_| bags.has_panels()).map(|name| format!("{name}: "));
        let measurements =
            job.nth_part(index, panels, || measurements::of(job, &part, &prefix.unwrap_or_default()))?;
        let (mut whole, single): (Vec<Measurement>, _) =
            measurements.into_iter().partition(|own| own.aspect == Aspect::Strangeness);
        let single = test(job, single, alpha, 2 * panels)?;
        if whole.is_empty() && !single.is_empty() {
            whole.push(overall(&single, count));
        }
        tested.extend(single.into_iter().chain(test(job, whole, alpha, 2 * panels)?));
    }
    let deviates = |bag: usize| tested.iter().map(move |own| own.deviates[bag]);
    let p_values: Vec<f64> =
        (0..count).map(|bag| deviates(bag).fold(1.0, |least, own| own.p_value.min(least))).collect();
    let scores = (0..count).map(|bag| deviates(bag).fold(0.0, |most, own| own.size.abs().max(most)));
    let reasons = job.map(count, |bag, _| {
        Ok(if p_values[bag] <= alpha { reason(&tested, bag, alpha) } else { String::new() })
    })?;

    let (mut report, axis) = (Report::default(), [Dimension::new("bag", count, bags.names())]);
    report.add_count("bags", count);
    report.add_names("names", bags.names());
    report.add_array("score", &axis, scores);
    report.add_array("p_adjusted", &axis, p_values.iter().copied());
    report.add_array("flagged", &axis, p_values.iter().map(|&p_value| f64::from(p_value <= alpha)));
    report.add_texts("reason", reasons);
    report.add_numbers("alpha", [alpha]);
    for (name, aspect) in [("shifts", Aspect::Level), ("spreads", Aspect::Spread)] {
        let columns: Vec<&Tested> = tested.iter().filter(|own| own.measurement.aspect == aspect).collect();
        let features = Dimension::labelled("feature", columns.iter().map(|own| &own.measurement.names[0]));
        let sizes = (0..count).flat_map(|bag| columns.iter().map(move |own| own.deviates[bag].size));
        report.add_array(name, &[axis[0].clone(), features], sizes);
    }
    Ok(report)
}
