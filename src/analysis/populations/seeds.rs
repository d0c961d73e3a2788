//! The gates that a search starts from. They are made without the labels: points drawn at random each propose a gate
//! around themselves, so any population is proposed about as often as it has points. Others combine the negative and
//! positive sides of markers, as gating by hand does, and so find a rare combination of common markers.

use std::collections::BTreeSet;

use rand::seq::{IndexedRandom, SliceRandom, index};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::grid::{Band, Gate, Grid, Marker, TOP, places};

/// A gate has at most this many markers.
pub(super) const MOST_MARKERS: usize = 4;
/// Proposals of each size, as long as all of them have no more than the second number of shares.
const PROPOSALS: usize = 8192;
const SHARES: usize = 1 << 21;
const FEWEST_PROPOSALS: usize = 256;
/// A point picks its extreme markers from among this many.
const MOST_MARKERS_SEEN: usize = 256;
/// A band around a point reaches this share of the points to each side.
const REACH: f64 = 0.12;

impl Marker {
    fn top(&self) -> u8 {
        self.thresholds.len() as u8
    }

    /// The shares of the points that are at most and at least at a level.
    fn tails(&self, level: u8) -> [f64; 2] {
        [self.below[usize::from(level) + 1], 1.0 - self.below[usize::from(level)]]
    }

    /// The narrowest band that holds this level, and the points whose ranks lie between these shares.
    fn band(&self, marker: usize, level: u8, [from, to]: [f64; 2]) -> Band {
        let low = (self.below.partition_point(|&below| below <= from).max(1) - 1) as u8;
        let high = (self.below.partition_point(|&below| below < to).max(1) - 1) as u8;
        let high = high.max(level);
        Band { marker, low: low.min(level), high: if high >= self.top() { TOP } else { high } }
    }

    /// The nearer tail, with room to spare beyond the level.
    fn tail(&self, marker: usize, level: u8, room: f64) -> Band {
        let [lower, upper] = self.tails(level);
        // Few distinct widths make many proposals the same.
        let width = (lower.min(upper) * room).log2().ceil().exp2().min(0.5);
        let band = self.band(marker, level, if lower < upper { [0.0, width] } else { [1.0 - width, 1.0] });
        match band.limits() {
            0 if level > 0 && (upper <= lower || level == self.top()) => Band { low: level, ..band },
            0 => Band { high: level, ..band },
            _ => band,
        }
    }
}

/// The gates of each number of markers.
pub(super) fn seeds(grid: &Grid, seed: u64) -> [Vec<Gate>; MOST_MARKERS] {
    let (mut random, points) = (ChaCha8Rng::seed_from_u64(seed), places(&grid.used).collect::<Vec<usize>>());
    let (markers, count) =
        (&grid.markers, (SHARES / grid.bags()).clamp(FEWEST_PROPOSALS, PROPOSALS).min(points.len()));
    let valley = |(marker, own): (usize, &Marker)| Some((Band::open(marker), own.valley?));
    let valleys: Vec<(Band, u8)> = markers.iter().enumerate().filter_map(valley).collect();
    std::array::from_fn(|family| {
        let (size, mut gates) = (family + 1, BTreeSet::new());
        if size == 1 {
            let step = (2 * usize::from(TOP) * markers.len()).div_ceil(count).min(8);
            for (marker, own) in markers.iter().enumerate() {
                for level in (0..own.top()).skip(usize::from(own.top() - 1) % step / 2).step_by(step) {
                    let open = Band::open(marker);
                    gates.extend([vec![Band { low: level + 1, ..open }], vec![Band { high: level, ..open }]]);
                }
            }
        }
        for proposal in (0..count).take_while(|_| size <= markers.len()) {
            let place = *points.choose(&mut random).expect("there are points");
            let level = |marker: usize| markers[marker].levels[place];
            let mut chosen =
                index::sample(&mut random, markers.len(), markers.len().min(MOST_MARKERS_SEEN)).into_vec();
            // Half are on the point's most extreme markers, a quarter on any, and a quarter enclose it.
            if proposal % 2 == 0 {
                let nearer =
                    |marker: usize| markers[marker].tails(level(marker)).into_iter().fold(1.0, f64::min);
                chosen.sort_by(|&first, &second| nearer(first).total_cmp(&nearer(second)));
                chosen.truncate(size + random.random_range(0..3));
                chosen.shuffle(&mut random);
            }
            let room = [1.0, 2.0, 4.0].choose(&mut random).expect("there are three");
            let band = |&marker: &usize| {
                let (own, [lower, upper]) = (&markers[marker], markers[marker].tails(level(marker)));
                let around = own.band(marker, level(marker), [1.0 - upper - REACH, lower + REACH]);
                if proposal % 4 == 3 && around.limits() > 0 {
                    around
                } else {
                    own.tail(marker, level(marker), *room)
                }
            };
            let mut gate: Gate = chosen[..size].iter().map(band).collect();
            gate.sort_unstable();
            gates.insert(gate);
        }
        for _ in (0..count).take_while(|_| size <= valleys.len()) {
            let chosen = index::sample(&mut random, valleys.len(), size);
            let side = |index: usize| {
                let (open, valley) = valleys[index];
                if random.random() { Band { low: valley + 1, ..open } } else { Band { high: valley, ..open } }
            };
            let mut gate: Gate = chosen.into_iter().map(side).collect();
            gate.sort_unstable();
            gates.insert(gate);
        }
        gates.into_iter().collect()
    })
}
