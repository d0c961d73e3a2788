//! The search for the gates that best follow the labels. All of it is repeated for every shuffle.
//!
//! For each number of markers it starts from the best seeds, from the best smaller gate with a marker added, and from the
//! best larger gate with one taken away. It then moves their thresholds one at a time.

use ndarray::s;

use super::candidates::{Candidates, strongest};
use super::design::{Contrast, Design, Fit, LANES, Lanes, combine};
use super::grid::{Band, Gate, Grid, TOP};
use super::members::{Members, Totals};
use super::seeds::MOST_MARKERS;
use crate::runtime::{GoOn, Job, Result, vectorised};

/// The seeds of each size that are tuned.
const STARTS: usize = 2;
const MOST_SWEEPS: usize = 3;
/// What a marker's second threshold must add to the statistic: the 5% point of χ².
const SECOND_THRESHOLD: f64 = 3.84;

#[derive(Clone, Default)]
pub(super) struct Found {
    pub(super) gate: Gate,
    pub(super) target: usize,
    pub(super) fit: Fit,
}

/// Part of a population follows the labels as surely as the whole does, but differs by less. So thresholds are placed
/// by the size of the difference too.
fn merit(fit: Fit) -> f64 {
    fit.statistic * fit.product.abs().sqrt()
}

pub(super) struct Search<'a> {
    grid: &'a Grid,
    design: &'a Design,
    seeds: &'a [Vec<Gate>; MOST_MARKERS],
    candidates: Candidates,
    totals: Totals,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        job: &Job,
        grid: &'a Grid,
        design: &'a Design,
        seeds: &'a [Vec<Gate>; MOST_MARKERS],
    ) -> Result<Self> {
        let all: Vec<&Gate> = seeds.iter().flatten().collect();
        let candidates =
            Candidates::new(job, design, all.len(), |seed, shares| grid.shares(all[seed], shares))?;
        Ok(Self { grid, design, seeds, candidates, totals: Totals::new(job, grid)? })
    }

    /// For each labelling, the best gate of each size. It is empty if there is none.
    pub(super) fn run(
        &self,
        labellings: &[Vec<Contrast>],
        go_on: GoOn,
    ) -> Result<Vec<[Found; MOST_MARKERS]>> {
        let correlations = self.candidates.correlations(&labellings.iter().flatten().collect::<Vec<_>>())?;
        let blank = vec![[0.0; LANES]; self.design.bags()];
        let (members, left) = Default::default();
        let mut tuner = Tuner { search: self, go_on, members, cumulated: blank.clone(), shares: blank, left };
        let search = |(labelling, contrasts): (usize, &Vec<Contrast>)| {
            let (mut bests, mut first): ([Found; MOST_MARKERS], _) = (Default::default(), 0);
            for (family, seeds) in self.seeds.iter().enumerate() {
                let mut starts: Vec<(usize, (usize, f64))> = Vec::new();
                for target in 0..contrasts.len() {
                    let own = correlations
                        .slice(s![labelling * contrasts.len() + target, first..first + seeds.len()]);
                    starts.extend(strongest::<STARTS>(own).map(|start| (target, start)));
                }
                starts.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
                let starts =
                    starts.iter().take(STARTS).map(|&(target, (seed, _))| (seeds[seed].clone(), target));
                let smaller =
                    family.checked_sub(1).map(|smaller| &bests[smaller]).filter(|best| !best.gate.is_empty());
                let grown = smaller
                    .and_then(|best| Some((tuner.grow(&best.gate, &contrasts[best.target])?, best.target)));
                for (gate, target) in starts.chain(grown) {
                    tuner.offer(&mut bests[family], gate, target, contrasts);
                }
                first += seeds.len();
            }
            for family in (1..MOST_MARKERS).rev() {
                let Found { gate, target, .. } = &bests[family];
                if let Some((gate, target)) =
                    tuner.prune(gate, &contrasts[*target]).map(|gate| (gate, *target))
                {
                    tuner.offer(&mut bests[family - 1], gate, target, contrasts);
                }
            }
            bests
        };
        Ok(labellings.iter().enumerate().map(search).collect())
    }
}

/// One thread's working space.
struct Tuner<'a> {
    search: &'a Search<'a>,
    go_on: GoOn<'a>,
    members: Members,
    cumulated: Vec<Lanes>,
    shares: Vec<Lanes>,
    left: Vec<Lanes>,
}

impl Tuner<'_> {
    /// Tunes a gate, which replaces `best` if it is then better.
    fn offer(&mut self, best: &mut Found, mut gate: Gate, target: usize, contrasts: &[Contrast]) {
        let (mut fit, mut settled) = (Fit::default(), 0);
        for index in (0..gate.len()).cycle().take(MOST_SWEEPS * gate.len()) {
            if settled == gate.len() || !(self.go_on)() {
                break;
            }
            let others = || gate.iter().filter(|band| band.marker != gate[index].marker);
            let seconds = others().filter(|band| band.limits() == 2).count();
            vectorised!(_simd => self.members.list(self.search.grid, others()));
            let Some((band, own)) = self.best_band(gate[index], seconds, &contrasts[target]) else { return };
            settled = if band == gate[index] { settled + 1 } else { 1 };
            (gate[index], fit) = (band, own);
        }
        if fit.statistic > best.fit.statistic {
            *best = Found { gate, target, fit };
        }
    }

    fn grow(&mut self, gate: &Gate, contrast: &Contrast) -> Option<Gate> {
        vectorised!(_simd => self.members.list(self.search.grid, gate));
        let go_on = self.go_on;
        let unused =
            (0..self.search.grid.markers.len()).filter(|&new| gate.iter().all(|band| band.marker != new));
        let bands = unused
            .take_while(|_| go_on())
            .filter_map(|marker| self.best_band(Band::open(marker), 0, contrast));
        let (band, _) = bands.max_by(|first, second| merit(first.1).total_cmp(&merit(second.1)))?;
        Some([&gate[..], &[band]].concat())
    }

    fn prune(&mut self, gate: &Gate, contrast: &Contrast) -> Option<Gate> {
        let without = |index: usize| [&gate[..index], &gate[index + 1..]].concat();
        let mut own = vec![0.0; self.shares.len()];
        for index in 0..gate.len() {
            self.search.grid.shares(&without(index), &mut own);
            self.shares.iter_mut().zip(&own).for_each(|(shares, own)| shares[index] = *own);
        }
        let (products, squares) = vectorised!(_simd => self.judge(contrast));
        let merit = |index: &usize| merit(self.search.design.fit(products[*index], squares[*index]));
        (0..gate.len()).max_by(|first, second| merit(first).total_cmp(&merit(second))).map(without)
    }

    #[inline(always)]
    fn judge(&mut self, contrast: &Contrast) -> (Lanes, Lanes) {
        let squares = self.search.design.regress(&self.shares, &mut self.left);
        (combine(contrast, &self.left), squares)
    }

    /// The best band that moves one end of `band`, among the members. Their gate has `seconds` bands with two limits.
    fn best_band(&mut self, band: Band, seconds: usize, contrast: &Contrast) -> Option<(Band, Fit)> {
        let Search { grid, design, totals, .. } = self.search;
        let [lows, highs] = vectorised!(_simd => {
            self.members.cumulate(grid, totals, band.marker, &mut self.cumulated);
            for (shares, cumulated) in self.shares.iter_mut().zip(&self.cumulated) {
                let upto = cumulated[usize::from(band.high)];
                shares[0] = upto;
                for (share, below) in shares[1..].iter_mut().zip(cumulated) {
                    *share = (upto - below).max(0.0);
                }
            }
            let lows = self.judge(contrast);
            for (shares, cumulated) in self.shares.iter_mut().zip(&self.cumulated) {
                let below = if band.low > 0 { cumulated[usize::from(band.low) - 1] } else { 0.0 };
                for (share, upto) in shares.iter_mut().zip(cumulated) {
                    *share = (upto - below).max(0.0);
                }
            }
            [lows, self.judge(contrast)]
        });
        let top = grid.markers[band.marker].thresholds.len() as u8;
        let lows = (0..=top.min(band.high)).map(|low| (Band { low, ..band }, low, &lows));
        let highs = (band.low..top).chain([TOP]).map(|high| (Band { high, ..band }, high, &highs));
        let (mut best, mut bar) = (None, f64::MIN);
        for (band, lane, (products, squares)) in lows.chain(highs).filter(|(band, ..)| band.limits() > 0) {
            let mut fit = design.fit(products[usize::from(lane)], squares[usize::from(lane)]);
            fit.statistic -= SECOND_THRESHOLD * (seconds + band.limits() - 1) as f64;
            if merit(fit) > bar {
                (best, bar) = (Some((band, fit)), merit(fit));
            }
        }
        best
    }
}
