//! Counts a gate's points at every level of one more marker. The search spends most of its time here.

use super::design::{LANES, Lanes};
use super::grid::{Band, Grid, count};
use crate::runtime::{Job, Result, memory, vectorised};

/// One bag's number of points at or below each level.
type Counts = [i32; LANES];

/// For each byte, the positions of its set bits, and then zeros.
static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut entry) = ([[0; 8]; 256], 0_usize);
    while entry < 256 * 8 {
        let (byte, bit) = (entry / 8, entry % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte % (1 << bit)).count_ones() as usize] = bit as u32;
        }
        entry += 1;
    }
    table
};

/// For each level, a 1 at that level and at all higher ones. Adding these counts and cumulates in one or two instructions.
static STEPS: Steps = {
    let (mut table, mut entry) = ([[0; LANES]; LANES], 0);
    while entry < LANES * LANES {
        table[entry / LANES][entry % LANES] = (entry % LANES >= entry / LANES) as u8;
        entry += 1;
    }
    Steps(table)
};

#[repr(align(64))]
struct Steps([[u8; LANES]; LANES]);

/// For each marker and bag, the counts of all searched points.
pub(super) struct Totals(Vec<Vec<Counts>>);

impl Totals {
    pub(super) fn new(job: &Job, grid: &Grid) -> Result<Self> {
        let mut all = Members { bits: grid.searched.clone(), ..Members::default() };
        all.find_places(grid);
        let of_marker = |marker: usize| {
            let mut totals = memory::zeros::<Counts>(grid.bags(), 1, "the sample")?;
            vectorised!(_simd => for (bag, total) in totals.iter_mut().enumerate() {
                *total = all.counts(bag, &grid.markers[marker].levels);
            });
            Ok(totals)
        };
        job.map(grid.markers.len(), |marker, _| of_marker(marker)).map(Self)
    }
}

/// The searched points of a gate. Where they are the majority, the others are listed instead.
#[derive(Default)]
pub(super) struct Members {
    lists_others: bool,
    bits: Vec<u64>,
    places: Vec<u32>,
    /// Where each bag's places start, and lastly their end.
    starts: Vec<usize>,
}

impl Members {
    /// Becomes the points that are in all the `bands`.
    #[inline(always)]
    pub(super) fn list<'a>(&mut self, grid: &Grid, bands: impl IntoIterator<Item = &'a Band>) {
        self.bits.clone_from(&grid.searched);
        grid.narrow(&mut self.bits, bands);
        self.lists_others = 2 * count(&self.bits) > count(&grid.searched);
        if self.lists_others {
            self.bits.iter_mut().zip(&grid.searched).for_each(|(bits, searched)| *bits ^= searched);
        }
        self.find_places(grid);
    }

    #[inline(always)]
    fn find_places(&mut self, grid: &Grid) {
        let Self { bits, places, starts, .. } = self;
        places.resize(64 * (bits.len() + 1), 0);
        starts.clear();
        starts.push(0);
        let (places, mut end) = (&mut places[..], 0);
        for own in &grid.words {
            for (&bits, word) in bits[own.clone()].iter().zip(own.start..).filter(|(bits, _)| **bits != 0) {
                let (room, mut used) = (&mut places[end..end + 72], 0);
                // Eight places are written whatever the byte, since a loop over its bits would end unpredictably.
                for (index, byte) in bits.to_le_bytes().into_iter().enumerate() {
                    let (first, own) = ((64 * word + 8 * index) as u32, SET_BITS[usize::from(byte)]);
                    room[used..used + 8].copy_from_slice(&own.map(|bit| first + bit));
                    used += byte.count_ones() as usize;
                }
                end += used;
            }
            starts.push(end);
        }
    }

    #[inline(always)]
    fn counts(&self, bag: usize, levels: &[u8]) -> Counts {
        let mut counts = [0; LANES];
        for places in self.places[self.starts[bag]..self.starts[bag + 1]].chunks(u8::MAX.into()) {
            // Two sums, so that neither addition waits for the last.
            let (mut few, (pairs, rest)) = ([[0_u8; LANES]; 2], places.as_chunks::<2>());
            for &[first, second] in pairs {
                add_step(&mut few[0], levels[first as usize]);
                add_step(&mut few[1], levels[second as usize]);
            }
            for &place in rest {
                add_step(&mut few[0], levels[place as usize]);
            }
            for lane in 0..LANES {
                counts[lane] += i32::from(few[0][lane] + few[1][lane]);
            }
        }
        counts
    }

    /// Each bag's share of its searched points that are members, and are at or below each level of the marker.
    #[inline(always)]
    pub(super) fn cumulate(&self, grid: &Grid, totals: &Totals, marker: usize, shares: &mut [Lanes]) {
        let (levels, totals) = (&grid.markers[marker].levels[..], &totals.0[marker]);
        for (bag, (shares, &scale)) in shares.iter_mut().zip(&grid.scales).enumerate() {
            let mut counts = self.counts(bag, levels);
            if self.lists_others {
                counts.iter_mut().zip(&totals[bag]).for_each(|(count, total)| *count = total - *count);
            }
            for (share, count) in shares.iter_mut().zip(counts) {
                *share = count as f32 * scale;
            }
        }
    }
}

#[inline(always)]
fn add_step(counts: &mut [u8; LANES], level: u8) {
    for (count, step) in counts.iter_mut().zip(&STEPS.0[usize::from(level) % LANES]) {
        *count += step;
    }
}
