//! Populations of points, found one after another. Each is sought among the points that the earlier ones left, so
//! neither a wider copy of an earlier one nor its complement looks like a new finding.

use ndarray::Array2;

use super::design::Design;
use super::distinct::{Judge, Population};
use super::grid::Grid;
use super::null::Null;
use super::rule::Rule;
use super::search::{Found, Search};
use super::seeds::{MOST_MARKERS, seeds};
use super::{Definition, Finding, Gates, Inquiry, Searched};
use crate::bags::Bags;
use crate::runtime::statistics::{mean, percentiles_among, sorted};
use crate::runtime::{Job, Result, memory};

const MOST_POPULATIONS: usize = 10;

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

    let (observed, mut found, mut p_value) = ([design.observed()], Vec::new(), null.best_p_value());
    // Some will prove to be repeats.
    while p_value <= testing.alpha && found.len() < most + MOST_POPULATIONS {
        let search = Search::new(job, &grid, &design, &seeds)?;
        let bests = job.map(1, |_, go_on| search.run(&observed, go_on))?.concat().concat();
        let score = |own: &Found| null.score(own.gate.len() - 1, own.fit.statistic);
        let simplest_last = bests.into_iter().rev().filter(|own| !own.gate.is_empty());
        let Some(best) = simplest_last.max_by(|a, b| score(a).total_cmp(&score(b))) else { break };
        p_value = p_value.max(null.p_value(score(&best)));
        grid.set_aside(&grid.within(&grid.used, &best.gate));
        found.extend((p_value <= testing.alpha).then_some((best, p_value)));
    }
    let judge =
        Judge { grid: &grid, design: &design, contrasts: &observed[0], null: &null, alpha: testing.alpha };
    let mut populations = judge.distinct(job, &found)?;
    populations.truncate(most);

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
            [median(&own), mean(percentiles_among(&all, own))]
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
