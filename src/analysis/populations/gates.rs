//! Populations of points, found one after another. Each is sought among the points that the earlier ones left, so
//! neither a wider copy of an earlier one nor its complement looks like a new finding.

use ndarray::Array2;

use super::design::Design;
use super::grid::{Band, Grid, count};
use super::null::Null;
use super::rule::Rule;
use super::search::{Found, Search};
use super::seeds::{MOST_MARKERS, seeds};
use super::{Definition, Finding, Gates, Inquiry, Searched};
use crate::bags::Bags;
use crate::runtime::statistics::{mean, percentile, sorted};
use crate::runtime::{Job, Result, memory};

const MOST_POPULATIONS: usize = 10;
/// Two populations look alike in a marker if their mean ranks are closer than this share of all points.
const ALIKE: f64 = 0.25;

struct Population {
    found: Found,
    /// The places of its points, which no earlier population has.
    places: Vec<u64>,
    statistic: f64,
    p_value: f64,
}

impl Population {
    /// Whether a later gate is only this one with its edge moved, a sliver beside it, or its other side. Of the places in
    /// that gate, `own` are those that no population has yet.
    fn is_repeated_by(&self, grid: &Grid, later: &Found, whole: &[u64], own: &[u64]) -> bool {
        let earlier = &self.found;
        if earlier.target == later.target && (earlier.fit.product > 0.0) != (later.fit.product > 0.0) {
            return matches!((&earlier.gate[..], &later.gate[..]), ([a], [b]) if a.marker == b.marker);
        }
        let shared = count(&self.places.iter().zip(whole).map(|(a, b)| a & b).collect::<Vec<u64>>());
        let [fewer, more] = [usize::min, usize::max].map(|pick| pick(count(&self.places), count(whole)));
        let is_alike = |band: &Band| {
            let marker = &grid.markers[band.marker];
            (marker.mean_rank(&self.places) - marker.mean_rank(own)).abs() < ALIKE
        };
        (2 * shared > fewer && 10 * shared > more) || earlier.gate.iter().chain(&later.gate).all(is_alike)
    }
}

pub(super) fn find(job: &Job, inquiry: &mut Inquiry) -> Result<Searched> {
    let Inquiry { sample, problem, shuffles, testing, most } = inquiry;
    let (bags, most, size) = (sample.bags, most.unwrap_or(MOST_POPULATIONS), sample.searched_size());
    let design = Design::new(job, bags, problem, &sample.sizes(size as f64))?;
    let mut grid = job.part(0.0, 0.05, || Grid::new(job, bags, &sample.searched(job, size)?))?;
    let seeds = seeds(&grid, testing.seed);
    let search = Search::new(job, &grid, &design, &seeds)?;
    let null = job.part(0.05, 0.9, || {
        Null::<MOST_MARKERS>::new(job, &design, shuffles, *testing, |labellings, go_on| {
            Ok(search
                .run(labellings, go_on)?
                .into_iter()
                .map(|bests| bests.map(|best| best.fit.statistic))
                .collect())
        })
    })?;
    drop(search);

    let (observed, mut populations, mut p_value) =
        ([design.observed()], Vec::<Population>::new(), null.best_p_value());
    let mut free = grid.used.clone();
    for _ in 0..2 * most {
        if p_value > testing.alpha || populations.len() == most {
            break;
        }
        let search = Search::new(job, &grid, &design, &seeds)?;
        let bests = job.map(1, |_, go_on| search.run(&observed, go_on))?.concat().concat();
        let score = |found: &Found| null.score(found.gate.len() - 1, found.fit.statistic);
        let simplest_last = bests.into_iter().rev().filter(|found| !found.gate.is_empty());
        let Some(found) = simplest_last.max_by(|a, b| score(a).total_cmp(&score(b))) else { break };
        p_value = p_value.max(null.p_value(score(&found)));
        let [mut whole, mut places] = [grid.used.clone(), free.clone()];
        grid.narrow(&mut whole, &found.gate);
        grid.narrow(&mut places, &found.gate);
        grid.set_aside(&whole);
        // It must differ as a share of the whole bag too, which is what is reported.
        let fit = design.fit_one(&grid.whole_shares(&places), &observed[0][found.target]);
        let statistic = fit.statistic.min(found.fit.statistic);
        let own = p_value.max(null.p_value(null.score(found.gate.len() - 1, statistic)));
        let is_new =
            !populations.iter().any(|earlier| earlier.is_repeated_by(&grid, &found, &whole, &places));
        if is_new && own <= testing.alpha && fit.product * found.fit.product > 0.0 {
            free.iter_mut().zip(&places).for_each(|(free, taken)| *free &= !taken);
            p_value = own;
            populations.push(Population { found, places, statistic, p_value });
        }
    }

    let gates = describe(job, bags, &grid, &populations)?;
    let counted = |is_capped| {
        sample.shares(job, populations.len(), is_capped, |_, row| {
            gates.first(|feature| bags.value(row.stored, feature))
        })
    };
    let shares = counted(false)?;
    let capped = sample.cap.map(|_| counted(true)).transpose()?;
    let finding = |(index, Population { found, statistic, p_value, .. }): (usize, &Population)| Finding {
        target: found.target,
        share: mean(shares[index].iter().copied()),
        effect: design.effect(
            &capped.as_ref().unwrap_or(&shares)[index],
            found.target,
            null.critical(found.gate.len() - 1, testing.level),
        ),
        statistic: *statistic,
        p_value: *p_value,
    };
    Ok(Searched {
        findings: populations.iter().enumerate().map(finding).collect(),
        definition: Definition::Gates(gates),
        shares,
        p_value: null.best_p_value(),
        permutations: null.permutations(),
    })
}

fn describe(job: &Job, bags: &Bags, grid: &Grid, populations: &[Population]) -> Result<Gates> {
    let columns = job.map(bags.dim(), |feature, _| {
        let values = |places: &[u64]| sorted(grid.values(bags, feature, places));
        let median = |values: &[f64]| values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        let all = values(&grid.used);
        let profile = |population: &Population| {
            let own = values(&population.places);
            [median(&own), mean(own.iter().map(|&value| percentile(&all, value)))]
        };
        Ok((median(&all), populations.iter().map(profile).collect::<Vec<[f64; 2]>>()))
    })?;
    let table = |which: usize| -> Result<Array2<f64>> {
        let mut table = memory::matrix(populations.len(), bags.dim(), "the profiles")?;
        table.indexed_iter_mut().for_each(|((row, feature), value)| *value = columns[feature].1[row][which]);
        Ok(table)
    };
    Ok(Gates {
        features: bags.feature_names().map(<[String]>::to_vec),
        first_position: job.position(0),
        rules: populations.iter().map(|population| Rule::new(grid, &population.found.gate)).collect(),
        overall: columns.iter().map(|(median, _)| *median).collect(),
        medians: table(0)?,
        percentiles: table(1)?,
    })
}
