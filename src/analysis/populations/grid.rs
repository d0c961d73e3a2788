//! A sample of the points with each feature cut into levels, so that counting a gate is a matter of bits.

use std::ops::Range;

use super::thresholds::{MOST_THRESHOLDS, thresholds, valley};
use crate::bags::Bags;
use crate::runtime::statistics::{mean, sorted};
use crate::runtime::{Job, Result, memory, vectorised};

/// As the highest level of a [`Band`], it sets no limit.
pub(super) const TOP: u8 = MOST_THRESHOLDS as u8;

/// The points whose level of a marker is from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Band {
    pub(super) marker: usize,
    pub(super) low: u8,
    pub(super) high: u8,
}

impl Band {
    pub(super) fn open(marker: usize) -> Self {
        Self { marker, low: 0, high: TOP }
    }

    pub(super) fn limits(self) -> usize {
        usize::from(self.low > 0) + usize::from(self.high < TOP)
    }
}

/// The points that are in all the bands, which have different markers.
pub(super) type Gate = Vec<Band>;

/// A feature that can be cut.
pub(super) struct Marker {
    pub(super) feature: usize,
    pub(super) thresholds: Vec<f64>,
    /// The threshold between its negative and positive points, if it has those.
    pub(super) valley: Option<u8>,
    /// Whether it only takes the values 0 and 1.
    pub(super) is_indicator: bool,
    /// For each place, the number of thresholds below its value.
    pub(super) levels: Vec<u8>,
    /// The share of the points below each level, and lastly 1.
    pub(super) below: Vec<f64>,
    /// For each threshold, a bit for each place that is above it.
    above: Vec<u64>,
}

impl Marker {
    /// From 0 to 1, for the points at these places.
    pub(super) fn mean_rank(&self, chosen: &[u64]) -> f64 {
        let rank = |level: usize| self.below[level].midpoint(self.below[level + 1]);
        mean(places(chosen).map(|place| rank(self.levels[place].into())))
    }
}

/// Each point has a place. Each bag's places start at a multiple of 64, and are followed by unused ones.
pub(super) struct Grid {
    pub(super) markers: Vec<Marker>,
    /// The stored row at each place that is used.
    stored: Vec<usize>,
    /// The words of bits of each bag.
    pub(super) words: Vec<Range<usize>>,
    /// The places that are used, and those that are still searched.
    pub(super) used: Vec<u64>,
    pub(super) searched: Vec<u64>,
    /// One over each bag's number of those.
    pub(super) scales: Vec<f32>,
}

impl Grid {
    /// `sample` has the stored rows of each bag. Their places follow an order of the bags that comes from the data.
    pub(super) fn new(job: &Job, bags: &Bags, sample: &[Vec<usize>]) -> Result<Self> {
        let total: usize = sample.iter().map(|rows| rows.len().div_ceil(64)).sum();
        let (mut stored, mut used) = (memory::zeros(total, 64, "the sample")?, vec![0_u64; total]);
        let (mut words, mut start) = (vec![0..0; sample.len()], 0);
        for bag in bags.canonical_order(job)? {
            words[bag] = start..start + sample[bag].len().div_ceil(64);
            for (place, &row) in (64 * start..).zip(&sample[bag]) {
                stored[place] = row;
                used[place / 64] |= 1 << (place % 64);
            }
            start = words[bag].end;
        }
        let mut grid =
            Self { markers: Vec::new(), stored, words, searched: used.clone(), used, scales: Vec::new() };
        let mut markers = job.map(bags.dim(), |feature, _| grid.marker(bags, feature))?;
        markers.retain(|(_, marker)| !marker.thresholds.is_empty());
        markers.sort_by_key(|(key, _)| *key);
        grid.markers = markers.into_iter().map(|(_, marker)| marker).collect();
        grid.set_aside(&vec![0; total]);
        Ok(grid)
    }

    /// With a key that puts the markers in an order that does not depend on that of the columns.
    fn marker(&self, bags: &Bags, feature: usize) -> Result<(u64, Marker)> {
        let values = self.values(bags, feature, &self.used);
        let rising = sorted(values.iter().copied());
        let (thresholds, words) = (thresholds(&rising), self.used.len());
        let mut levels = memory::zeros::<u8>(words, 64, "the sample")?;
        let mut above = memory::zeros::<u64>(thresholds.len(), words, "the sample")?;
        let mut key = 0_u64;
        for (place, value) in places(&self.used).zip(values) {
            let level = thresholds.partition_point(|&threshold| threshold < value);
            levels[place] = level as u8;
            key = key.wrapping_mul(31).wrapping_add(level as u64);
            if level > 0 {
                above[(level - 1) * words + place / 64] |= 1 << (place % 64);
            }
        }
        (words..above.len()).rev().for_each(|word| above[word - words] |= above[word]);
        let share = |&threshold: &f64| {
            rising.partition_point(|&value| value <= threshold) as f64 / rising.len() as f64
        };
        let below = std::iter::once(0.0).chain(thresholds.iter().map(share)).chain([1.0]).collect();
        let is_indicator = rising.iter().all(|&value| value == 0.0 || value == 1.0);
        let valley = valley(&rising, &thresholds).map(|threshold| threshold as u8);
        Ok((key, Marker { feature, thresholds, valley, is_indicator, levels, below, above }))
    }

    pub(super) fn bags(&self) -> usize {
        self.words.len()
    }

    /// One feature of the points at these places.
    pub(super) fn values(&self, bags: &Bags, feature: usize, chosen: &[u64]) -> Vec<f64> {
        bags.column(feature, places(chosen).map(|place| self.stored[place]).collect::<Vec<usize>>())
    }

    /// Searches these places no more.
    pub(super) fn set_aside(&mut self, taken: &[u64]) {
        self.searched.iter_mut().zip(taken).for_each(|(searched, taken)| *searched &= !taken);
        self.scales =
            self.words.iter().map(|own| (count(&self.searched[own.clone()]).max(1) as f32).recip()).collect();
    }

    /// Keeps those of the `chosen` places that are in all the `bands`.
    #[inline(always)]
    pub(super) fn narrow<'a>(&self, chosen: &mut [u64], bands: impl IntoIterator<Item = &'a Band>) {
        let words = chosen.len();
        for band in bands {
            let above =
                |threshold: u8| &self.markers[band.marker].above[usize::from(threshold) * words..][..words];
            if band.low > 0 {
                chosen.iter_mut().zip(above(band.low - 1)).for_each(|(chosen, above)| *chosen &= above);
            }
            if band.high < TOP {
                chosen.iter_mut().zip(above(band.high)).for_each(|(chosen, above)| *chosen &= !above);
            }
        }
    }

    /// Each bag's share of its searched points in the gate.
    pub(super) fn shares(&self, gate: &[Band], shares: &mut [f32]) {
        let mut chosen = self.searched.clone();
        vectorised!(_simd => {
            self.narrow(&mut chosen, gate);
            for (bag, share) in shares.iter_mut().enumerate() {
                *share = count(&chosen[self.words[bag].clone()]) as f32 * self.scales[bag];
            }
        });
    }

    /// Those of the `chosen` places that are in the gate.
    pub(super) fn within(&self, chosen: &[u64], gate: &[Band]) -> Vec<u64> {
        let mut chosen = chosen.to_vec();
        self.narrow(&mut chosen, gate);
        chosen
    }

    /// Each bag's number of `chosen` places, over its number of those of `among`.
    pub(super) fn shares_among(&self, chosen: &[u64], among: &[u64]) -> Vec<f64> {
        let share = |own: &Range<usize>| {
            count(&chosen[own.clone()]) as f64 / count(&among[own.clone()]).max(1) as f64
        };
        self.words.iter().map(share).collect()
    }
}

#[inline(always)]
pub(super) fn count(bits: &[u64]) -> usize {
    let mut total = 0;
    for word in bits {
        total += word.count_ones() as usize;
    }
    total
}

pub(super) fn places(bits: &[u64]) -> impl Iterator<Item = usize> {
    (0..64 * bits.len()).filter(|place| bits[place / 64] >> (place % 64) & 1 == 1)
}
