//! Populations that are given and need no search: the items of count bags, and cell types.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::candidates::{Candidates, strongest};
use super::design::Design;
use super::null::Null;
use super::{Definition, Finding, Inquiry, Items, Searched, Types};
use crate::adjust::size;
use crate::bags::Row;
use crate::runtime::statistics::mean;
use crate::runtime::{Job, Result, ensure, memory};

/// The items that are tested have at most this many shares in all.
const MOST_SHARES: usize = 1 << 24;
const MOST_TYPES: usize = 1000;

/// The test of some kinds of points, each against the target that it follows best.
struct Tested {
    null: Null<1>,
    /// Each kind's target and statistic.
    bests: Vec<(usize, f64)>,
}

fn test(
    job: &Job,
    inquiry: &mut Inquiry,
    design: &Design,
    count: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Result<Tested> {
    let candidates = Candidates::new(job, design, count, fill)?;
    let statistic = |correlation: f64| design.fit(correlation as f32, 1.0).statistic;
    let null = Null::new(job, design, &mut inquiry.shuffles, inquiry.testing, |labellings, _| {
        let correlations = candidates.correlations(&labellings.iter().flatten().collect::<Vec<_>>())?;
        let best =
            |own: ndarray::ArrayView2<f64>| [statistic(own.fold(0.0, |best, value| value.abs().max(best)))];
        Ok(correlations.axis_chunks_iter(ndarray::Axis(0), design.outputs()).map(best).collect())
    })?;
    let correlations = candidates.correlations(&design.observed().iter().collect::<Vec<_>>())?;
    let best = |own| strongest::<1>(own).next().map_or((0, 0.0), |(target, size)| (target, statistic(size)));
    Ok(Tested { null, bests: correlations.columns().into_iter().map(best).collect() })
}

impl Tested {
    fn p_value(&self, statistic: f64) -> f64 {
        self.null.p_value(self.null.score(0, statistic))
    }

    /// `tested` are the kind's shares after any thinning.
    fn finding(&self, design: &Design, kind: usize, shares: &[f64], tested: &[f64], level: f64) -> Finding {
        let (target, statistic) = self.bests[kind];
        let effect = design.effect(tested, target, self.null.critical(0, level));
        Finding {
            target,
            share: mean(shares.iter().copied()),
            effect,
            statistic,
            p_value: self.p_value(statistic),
        }
    }
}

pub(super) fn find_items(job: &Job, inquiry: &mut Inquiry) -> Result<Searched> {
    let (bags, testing) = (inquiry.sample.bags, inquiry.testing);
    let design = Design::new(job, bags, inquiry.problem, &inquiry.sample.sizes(f64::INFINITY))?;
    let thinned = inquiry.sample.cap.map(|cap| size::thin(job, bags, cap, testing.seed)).transpose()?;
    let (usage, names) = (thinned.as_ref().unwrap_or(bags).usage()?, bags.item_names());
    let mut holders: Vec<Vec<(u32, f64)>> = memory::reserved(usage.items.len(), "the items")?;
    holders.resize(usage.items.len(), Vec::new());
    for (bag, entries) in usage.bags().enumerate() {
        entries.iter().for_each(|&(item, share)| holders[item as usize].push((bag as u32, share)));
    }
    let mut items: Vec<(usize, Vec<(u32, f64)>)> = usage.items.into_iter().zip(holders).collect();
    items.sort_by_key(|(item, holders)| (Reverse(holders.len()), names.map(|names| &names[*item])));
    let most = MOST_SHARES.div_ceil(bags.len());
    if items.len() > most {
        job.warn(&format!(
            "only the {most} of the {} items that occur in the most bags were tested",
            items.len()
        ));
        items.truncate(most);
    }
    let tested = test(job, inquiry, &design, items.len(), |kind, shares| {
        shares.fill(0.0);
        items[kind].1.iter().for_each(|&(bag, share)| shares[bag as usize] = share as f32);
    })?;
    let shares_of = |kind: usize| {
        let mut shares = vec![0.0; bags.len()];
        items[kind].1.iter().for_each(|&(bag, share)| shares[bag as usize] = share);
        shares
    };

    // When one item rises the shares of all others fall. So each must also differ among what stronger ones leave.
    let mut order: Vec<usize> =
        (0..items.len()).filter(|&kind| tested.p_value(tested.bests[kind].1) <= testing.alpha).collect();
    order.sort_by(|&first, &second| tested.bests[second].1.total_cmp(&tested.bests[first].1));
    let (observed, mut left, mut kept) = (design.observed(), vec![1.0_f64; bags.len()], Vec::new());
    for kind in order {
        job.poll()?;
        let (shares, contrast) = (shares_of(kind), &observed[tested.bests[kind].0]);
        let among: Vec<f64> =
            shares.iter().zip(&left).map(|(share, left)| share / left.max(*share).max(1e-12)).collect();
        let [whole, among] = [&shares, &among].map(|shares| design.fit_one(shares, contrast));
        let statistic = among.statistic.min(tested.bests[kind].1);
        if whole.product * among.product > 0.0 && tested.p_value(statistic) <= testing.alpha {
            left.iter_mut().zip(shares).for_each(|(left, share)| *left -= share);
            kept.push((kind, statistic));
        }
    }
    kept.sort_by(|first, second| second.1.total_cmp(&first.1));
    kept.truncate(inquiry.most.unwrap_or(usize::MAX));

    let positions: Vec<usize> = kept.iter().map(|&(kind, _)| items[kind].0).collect();
    let place_of: HashMap<usize, usize> = positions.iter().copied().zip(0..).collect();
    let shares =
        inquiry.sample.shares(job, kept.len(), false, |_, row| place_of.get(&row.stored).copied())?;
    let finding = |(&(kind, statistic), shares): (&(usize, f64), &Vec<f64>)| Finding {
        statistic,
        p_value: tested.p_value(statistic),
        ..tested.finding(&design, kind, shares, &shares_of(kind), testing.level)
    };
    Ok(Searched {
        findings: kept.iter().zip(&shares).map(finding).collect(),
        definition: Definition::Items(Items {
            count: bags.item_count().expect("these are count bags"),
            names: names.map(<[String]>::to_vec),
            first_position: job.position(0),
            positions,
        }),
        shares,
        p_value: tested.null.best_p_value(),
        permutations: tested.null.permutations(),
    })
}

/// The distinct types, sorted. Empty text is no type.
pub(super) fn type_names(types: &[&str]) -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    for name in types.iter().filter(|name| !name.is_empty()) {
        names.insert(*name);
        ensure!(
            names.len() <= MOST_TYPES,
            Data,
            "there are over {MOST_TYPES} different types; give each point's type, not its id"
        );
    }
    ensure!(!names.is_empty(), Data, "every point's type is missing");
    Ok(names.into_iter().map(String::from).collect())
}

/// Tests the share of each type, and says which types each population is made of. Also gives the types' shares.
pub(super) fn by_type<'a>(
    job: &Job,
    inquiry: &mut Inquiry,
    searched: &Searched,
    names: Vec<String>,
    name_of: impl Fn(usize, Row) -> &'a str + Sync,
) -> Result<(Types, Vec<Vec<f64>>)> {
    let (sample, level, count) = (&inquiry.sample, inquiry.testing.level, names.len());
    let type_of = |bag, row| names.binary_search_by(|name| name.as_str().cmp(name_of(bag, row))).ok();
    let (bags, shares) = (sample.bags, sample.shares(job, count, false, type_of)?);
    let capped =
        if sample.cap.is_some() { sample.shares(job, count, true, type_of)? } else { shares.clone() };
    let Definition::Gates(gates) = &searched.definition else { unreachable!("count bags take no types") };
    let both = sample.shares(job, searched.findings.len() * count, false, |bag, row| {
        Some(gates.first(|feature| bags.value(row.stored, feature))? * count + type_of(bag, row)?)
    })?;
    let mut composition = memory::matrix(searched.findings.len(), count, "the types")?;
    for ((population, kind), part) in composition.indexed_iter_mut() {
        *part = mean(both[population * count + kind].iter().copied()) / searched.findings[population].share;
    }
    let design = Design::new(job, bags, inquiry.problem, &sample.sizes(f64::INFINITY))?;
    let tested = test(job, inquiry, &design, count, |kind, shares| {
        shares.iter_mut().zip(&capped[kind]).for_each(|(share, own)| *share = *own as f32);
    })?;
    let findings =
        (0..count).map(|kind| tested.finding(&design, kind, &shares[kind], &capped[kind], level)).collect();
    Ok((Types { names, findings, composition }, shares))
}
