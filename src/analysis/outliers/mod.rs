//! Bags that are unlike the others, found without labels or a fit. `docs/outliers.md` explains the method.

mod deviates;
mod measurements;

use deviates::Deviate;
use measurements::{Aspect, Measurement};

use crate::bags::Bags;
use crate::runtime::{Dimension, Job, Report, Result, ensure};

const FEWEST_BAGS: usize = 5;

/// `alpha` is the chance of any flag in a cohort that has no bad bag.
pub(crate) fn outliers(job: &Job, bags: &Bags, alpha: f64) -> Result<Report> {
    ensure!(
        bags.len() >= FEWEST_BAGS,
        Data,
        "finding outliers needs at least {FEWEST_BAGS} bags, not {}",
        bags.len()
    );
    let (features, measurements) = job.part(0.0, 0.9, || measurements::of(job, bags))?;
    // Bonferroni's correction, in which the few measurements of whole bags get as much as those of single features.
    let whole = measurements.iter().filter(|own| own.aspect == Aspect::Strangeness).count();
    let halves = if whole > 0 { 2.0 } else { 1.0 };
    let deviates = job.map(measurements.len(), |index, _| {
        let own = &measurements[index];
        let tests = halves
            * if own.aspect == Aspect::Strangeness { whole } else { measurements.len() - whole } as f64;
        let adjusted = |own: Deviate| Deviate { p_value: (own.p_value * tests).min(1.0), ..own };
        Ok(deviates::of(own, alpha / tests).into_iter().map(adjusted).collect::<Vec<Deviate>>())
    })?;

    // Each bag's measurements that are off, worst first. A bag that has none keeps just its worst.
    let worst = |bag: usize| {
        let mut own: Vec<(&Measurement, Deviate)> =
            measurements.iter().zip(deviates.iter().map(|all| all[bag])).collect();
        let is_off = |deviate: &Deviate| deviate.p_value <= alpha;
        own.sort_by(|(_, a), (_, b)| is_off(b).cmp(&is_off(a)).then(b.size.abs().total_cmp(&a.size.abs())));
        own.truncate(own.iter().filter(|(_, deviate)| is_off(deviate)).count().max(1));
        own
    };
    let worst = job.map(bags.len(), |bag, _| Ok(worst(bag)))?;
    let p_values: Vec<f64> =
        (0..bags.len()).map(|bag| deviates.iter().map(|all| all[bag].p_value).fold(1.0, f64::min)).collect();
    let reason = |bag: usize| {
        let part = |(measurement, deviate): &(&Measurement, Deviate)| {
            format!("{} {}", features[measurement.feature_of(bag)], measurement.aspect.word(deviate.size))
        };
        let mut parts: Vec<String> = Vec::new();
        for part in worst[bag].iter().filter(|_| p_values[bag] <= alpha).map(part) {
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        parts.join(", ")
    };

    let (mut report, axis) = (Report::default(), [Dimension::new("bag", bags.len(), bags.names())]);
    report.add_count("bags", bags.len());
    report.add_names("names", bags.names());
    report.add_array(
        "score",
        &axis,
        worst.iter().map(|own| own.first().map_or(0.0, |(_, deviate)| deviate.size.abs())),
    );
    report.add_array("p_adjusted", &axis, p_values.iter().copied());
    report.add_array("flagged", &axis, p_values.iter().map(|&p_value| f64::from(p_value <= alpha)));
    report.add_texts("reason", (0..bags.len()).map(reason));
    report.add_numbers("alpha", [alpha]);
    for (name, aspect) in [("shifts", Aspect::Level), ("spreads", Aspect::Spread)] {
        let own: Vec<usize> =
            (0..measurements.len()).filter(|&index| measurements[index].aspect == aspect).collect();
        let columns = Dimension::labelled(
            "feature",
            own.iter().map(|&index| &features[measurements[index].feature_of(0)]),
        );
        let sizes = (0..bags.len())
            .flat_map(|bag| own.iter().map(|&index| deviates[index][bag].size).collect::<Vec<f64>>());
        report.add_array(name, &[axis[0].clone(), columns], sizes);
    }
    Ok(report)
}
