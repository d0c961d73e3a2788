//! The items of count bags whose shares differ.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::design::Design;
use super::kinds::test;
use super::{Definition, Finding, Inquiry, Items, Searched};
use crate::adjust::size;
use crate::runtime::{Job, Result, memory};

/// The items that are tested have at most this many shares in all.
const MOST_SHARES: usize = 1 << 24;

pub(super) fn find(job: &Job, inquiry: &mut Inquiry) -> Result<Searched> {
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
