//! The number of draws behind a count bag, such as its sequencing depth. Proportions and counts per million no
//! longer state that number, but still show it: their smallest values are multiples of one draw's share.

use crate::bags::Bags;
use crate::runtime::statistics::sorted;

/// What a bag counts as when nothing shows that it is a sample.
const UNLIMITED: f64 = 1e12;
/// Proportions that need more draws than this to explain them were rounded, or estimated in some other way.
const MOST_DRAWS: f64 = 1e6;
const MOST_DRAWS_OF_THE_RAREST: usize = 1000;
/// This many of the smallest distinct shares are looked at.
const SHARES: usize = 16;
/// The chance that shares look like multiples of one unit by accident.
const ACCIDENT: f64 = 1e-3;

pub(super) fn depth(bags: &Bags, bag: usize) -> f64 {
    let tally = bags.tally().expect("only count bags have a depth");
    let mut shares = sorted(bags.rows_of(bag).map(|row| row.weight));
    shares.dedup_by(|next, last| *next <= *last * (1.0 + 1e-6));
    shares.truncate(SHARES);
    let (rarest, total) = (shares[0], tally.draws[bag]);
    let found = if total > 0.0 {
        // Whole counts are multiples of a larger unit than 1 only if they were scaled and then rounded.
        unit_of(&shares, 1, 0.5 / (rarest * total)).map_or(total, f64::recip)
    } else {
        let draws = (1..=MOST_DRAWS_OF_THE_RAREST).take_while(|&draws| draws as f64 <= MOST_DRAWS * rarest);
        // Where items are missing, the rarest one that was seen marks the limit of detection.
        let otherwise = if bags.size(bag) < tally.items.count { rarest } else { 0.0 };
        draws.filter_map(|draws| unit_of(&shares, draws, 0.0)).next().unwrap_or(otherwise).recip()
    };
    found.round().clamp(1.0, UNLIMITED)
}

/// The share of one draw, if the rising `shares` are clearly whole multiples of it, with `draws` for the first.
/// No share is known more closely than `resolution` units.
fn unit_of(shares: &[f64], draws: usize, resolution: f64) -> Option<f64> {
    // A share lies this near a multiple by accident with twice this chance.
    let tolerance =
        (0.5 * (ACCIDENT / (draws * draws) as f64).powf(1.0 / (shares.len() - 1) as f64)).min(0.2);
    // Equal counts stay equal when they are scaled, so each distinct share must be a new multiple.
    let refine = |(unit, last): (f64, f64), share: &f64| {
        let multiple = (share / unit).round();
        let fits = multiple > last && (share / unit - multiple).abs().max(resolution) < tolerance;
        fits.then_some((share / multiple, multiple))
    };
    shares.iter().try_fold((shares[0] / draws as f64, 0.0), refine).map(|(unit, _)| unit)
}
