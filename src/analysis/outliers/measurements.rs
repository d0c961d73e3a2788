//! The numbers by which a bag is compared with the others, each with the variance that sampling gives it.

use super::deviates::{NORMAL_SCALE, ONE_BAD_IN};
use crate::adjust::size;
use crate::bags::{Bags, Row, median};
use crate::runtime::statistics::{map_half_ranks, normal_quantile, sorted};
use crate::runtime::{Job, Result, memory};

/// A bag is measured by at most this many of its points, and ranks come from about the second number.
const POINTS_PER_BAG: usize = 4096;
const RANKED_POINTS: usize = 1 << 15;
/// A bag that is this many robust standard deviations out is not among those that give the ranks.
const FAR: f64 = 3.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aspect {
    Level,
    Spread,
    /// How unlike the others the whole bag is. Only much of it is bad.
    Strangeness,
}

impl Aspect {
    pub(super) fn word(self, deviate: f64) -> &'static str {
        match (self, deviate > 0.0) {
            (Self::Spread, true) => "wide",
            (Self::Spread, false) => "narrow",
            (_, true) => "high",
            (_, false) => "low",
        }
    }
}

pub(super) struct Measurement {
    pub(super) aspect: Aspect,
    /// The feature that it measures, or the one that accounts for most of it in each bag, or none.
    pub(super) names: Vec<String>,
    /// For each bag. None is negative.
    pub(super) amounts: Vec<f64>,
    pub(super) variances: Vec<f64>,
}

impl Measurement {
    /// `spreads` are each bag's variance for one draw. A small bag's own may be far too low, so it counts as at least
    /// the usual one.
    fn new(aspect: Aspect, names: Vec<String>, amounts: Vec<f64>, spreads: &[f64], sizes: &[f64]) -> Self {
        let usual = median(&mut spreads.to_vec());
        let variances = spreads.iter().zip(sizes).map(|(spread, size)| spread.max(usual) / size).collect();
        Self { aspect, names, amounts, variances }
    }
}

/// Their names begin with `prefix`.
pub(super) fn of(job: &Job, bags: &Bags, prefix: &str) -> Result<Vec<Measurement>> {
    let first = job.position(0);
    let name = |names: Option<&[String]>, stem: &str, index: usize| match names {
        Some(names) => format!("{prefix}{}", names[index]),
        None => format!("{prefix}{stem}{}", first + index),
    };
    let sizes = size::sizes(job, bags)?;
    if bags.tally().is_some() {
        return of_items(job, bags, &sizes, |item| name(bags.item_names(), "item ", item));
    }
    let sample = bags.map_bags(job, |bag| {
        let mut rows = bags.shuffled_rows(bag, 0);
        let size = sizes[bag] * (POINTS_PER_BAG as f64 / rows.len() as f64).min(1.0);
        rows.truncate(POINTS_PER_BAG);
        rows.shrink_to_fit();
        (rows, size.max(1.0))
    })?;
    let (sample, sizes): (Vec<Vec<Row>>, Vec<f64>) = sample.into_iter().unzip();
    let measurements = job.map(bags.dim(), |feature, _| {
        Ok(of_feature(bags, feature, name(bags.feature_names(), "x", feature), &sample, &sizes))
    })?;
    Ok(measurements.into_iter().flatten().collect())
}

/// The normal score of each rank, in halves, among `count` values. A value beyond them all scores as the outermost.
fn normal_scores(count: usize) -> Vec<f64> {
    let mut scores: Vec<f64> =
        (0..=count).map(|halves| normal_quantile(halves.max(1) as f64 / (2 * count) as f64)).collect();
    let upper: Vec<f64> = scores[..count].iter().rev().map(|score| -score).collect();
    scores.extend(upper);
    scores
}

/// The level and spread of a feature's normal scores, which do not depend on its units or on any transform of it.
fn of_feature(
    bags: &Bags,
    feature: usize,
    name: String,
    sample: &[Vec<Row>],
    sizes: &[f64],
) -> Vec<Measurement> {
    let values: Vec<Vec<f64>> =
        sample.iter().map(|rows| bags.column(feature, rows.iter().map(|row| row.stored))).collect();
    let moments_against = |is_good: &dyn Fn(usize) -> bool| {
        let each = RANKED_POINTS.div_ceil(bags.len());
        let good = (0..bags.len()).filter(|&bag| is_good(bag));
        let ranked = sorted(good.flat_map(|bag| values[bag].iter().take(each).copied()));
        let (by_rank, mut least) = (normal_scores(ranked.len()), f64::INFINITY);
        let moments = |(rows, values): (&Vec<Row>, &Vec<f64>)| {
            let (mut scores, mut sums) = (values.clone(), [0.0; 4]);
            map_half_ranks(&ranked, &mut scores, |halves| by_rank[halves]);
            for (row, &score) in rows.iter().zip(&scores) {
                (least, sums[0], sums[1]) =
                    (least.min(score), sums[0] + row.weight, sums[1] + row.weight * score);
            }
            let mean = sums[1] / sums[0];
            for (row, &score) in rows.iter().zip(&scores) {
                let square = (score - mean).powi(2);
                (sums[2], sums[3]) = (sums[2] + row.weight * square, sums[3] + row.weight * square * square);
            }
            [mean, sums[2] / sums[0], sums[3] / sums[0]]
        };
        let moments: Vec<[f64; 3]> = sample.iter().zip(&values).map(moments).collect();
        (moments, least)
    };
    let mut distinct = Vec::new();
    for &value in values.iter().flatten() {
        if distinct.len() < 3 && !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    if distinct.len() == 1 {
        return Vec::new();
    }
    // Bad bags would stretch the ranks toward themselves, and so hide how far out they are.
    let (mut moments, mut least) = moments_against(&|_| true);
    let means: Vec<f64> = moments.iter().map(|[mean, ..]| *mean).collect();
    let centre = median(&mut means.clone());
    let distances: Vec<f64> = means.iter().map(|mean| (mean - centre).abs()).collect();
    let bar = FAR * NORMAL_SCALE * median(&mut distances.clone());
    if bar > 0.0 && distances.iter().any(|&distance| distance > bar) {
        (moments, least) = moments_against(&|bag| distances[bag] <= bar);
    }

    let unbiased = |([_, second, _], size): (&[f64; 3], &f64)| second * size / (size - 1.0).max(1.0);
    let variances: Vec<f64> = moments.iter().zip(sizes).map(unbiased).collect();
    let levels = moments.iter().map(|[mean, ..]| (mean - least).max(0.0)).collect();
    // Where most bags are constant, one point that differs is still no more than chance.
    let mean_variance = variances.iter().sum::<f64>() / variances.len() as f64;
    let of_levels: Vec<f64> = variances.iter().map(|own| own.max(mean_variance)).collect();
    let level = Measurement::new(Aspect::Level, vec![name.clone()], levels, &of_levels, sizes);
    // With two values, the level fixes the spread.
    if distinct.len() == 2 || mean_variance < 1e-20 {
        return vec![level];
    }
    let of_spread = |&[_, second, fourth]: &[f64; 3]| {
        let own = if second > 1e-20 { (fourth - second * second) / (4.0 * second) } else { 0.0 };
        own.max(0.5 * mean_variance)
    };
    let usual = median(&mut variances.clone());
    let spreads = variances
        .iter()
        .zip(sizes)
        .map(|(&own, &size)| if size < 2.0 { usual } else { own }.sqrt())
        .collect();
    let of_spreads: Vec<f64> = moments.iter().map(of_spread).collect();
    let freedoms: Vec<f64> = sizes.iter().map(|size| (size - 1.0).max(1.0)).collect();
    vec![level, Measurement::new(Aspect::Spread, vec![name], spreads, &of_spreads, &freedoms)]
}

/// The share of each item that most bags have, and two kinds of strangeness.
fn of_items(
    job: &Job,
    bags: &Bags,
    sizes: &[f64],
    name: impl Fn(usize) -> String,
) -> Result<Vec<Measurement>> {
    let (usage, count) = (bags.usage()?, bags.len());
    let mut held: Vec<Vec<f64>> = memory::reserved(usage.items.len(), "the items")?;
    held.resize(usage.items.len(), Vec::new());
    usage.entries.iter().for_each(|&(item, share)| held[item as usize].push(share));
    let common: Vec<usize> = (0..held.len()).filter(|&item| 2 * held[item].len() > count).collect();
    let mut shares = vec![vec![0.0; count]; common.len()];
    for (bag, entries) in usage.bags().enumerate() {
        for &(item, share) in entries {
            common.binary_search(&(item as usize)).into_iter().for_each(|column| shares[column][bag] = share);
        }
    }
    let level = |(item, shares): (usize, Vec<f64>)| {
        let spreads: Vec<f64> = shares.iter().map(|share| share * (1.0 - share).max(0.0)).collect();
        Measurement::new(Aspect::Level, vec![name(usage.items[item])], shares, &spreads, sizes)
    };

    // An item's usual share is the highest that is left without as many bags as may be bad.
    let least = ((count * held.len()) as f64).recip();
    let usual = |own: &Vec<f64>| {
        sorted(own.iter().copied()).into_iter().nth_back(count / ONE_BAD_IN).unwrap_or(0.0) + least
    };
    let usual: Vec<f64> = held.iter().map(usual).collect();
    let excess = |&&(item, share): &&(u32, f64)| share * (share / usual[item as usize]).max(1e-300).ln();
    let culprit = |entries: &[(u32, f64)]| {
        entries.iter().max_by(|a, b| excess(a).total_cmp(&excess(b))).expect("no bag is empty").0 as usize
    };
    let culprits: Vec<String> = usage.bags().map(|own| name(usage.items[culprit(own)])).collect();
    // Each is a mean over a bag's reads, so depth does not bias it: how few other bags have the read's item, and how
    // small its usual share is.
    let absence = |item: usize| ((count - held[item].len()) as f64 / (count - 1) as f64).powi(4);
    let surprise = |item: usize| (-usual[item].ln()).max(0.0);
    let strangeness = |of_item: &dyn Fn(usize) -> f64| {
        let moments = |entries: &[(u32, f64)]| {
            let each = || entries.iter().map(|&(item, share)| (of_item(item as usize), share));
            let mean: f64 = each().map(|(value, share)| share * value).sum();
            (mean, each().map(|(value, share)| share * (value - mean).powi(2)).sum::<f64>())
        };
        let (means, spreads): (Vec<f64>, Vec<f64>) = usage.bags().map(moments).unzip();
        Measurement::new(Aspect::Strangeness, culprits.clone(), means, &spreads, sizes)
    };
    job.poll()?;
    let whole = [strangeness(&absence), strangeness(&surprise)];
    Ok(common.into_iter().zip(shares).map(level).chain(whole).collect())
}
