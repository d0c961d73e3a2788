//! The cell types that the caller gave: which differ, and which each population is made of.

use std::collections::BTreeSet;

use super::design::Design;
use super::kinds::test;
use super::{Definition, Inquiry, Searched, Types};
use crate::bags::{Bags, Row};
use crate::outcome::LeftOut;
use crate::runtime::statistics::mean;
use crate::runtime::{Job, Result, ensure, memory};

const MOST_TYPES: usize = 1000;

pub(crate) struct PointTypes<'a> {
    /// Empty text is no type.
    of_points: &'a [&'a str],
    /// Each point's place among those, unless they run bag after bag.
    rows: Option<&'a [usize]>,
    distinct: Vec<&'a str>,
    /// The bags as the caller gave them, and the position among those of each one that has a label.
    given: &'a Bags,
    kept: Vec<usize>,
}

impl<'a> PointTypes<'a> {
    pub(crate) fn new(
        job: &Job,
        of_points: &'a [&'a str],
        by_bag: bool,
        given: &'a Bags,
        left_out: &LeftOut,
    ) -> Result<Self> {
        let (count, points) = (of_points.len(), given.point_count());
        given.require_one_panel("finding populations")?;
        ensure!(given.tally().is_none(), Argument, "count bags take no types; their items are reported");
        ensure!(
            by_bag || !given.has_lost_row_order(),
            Data,
            "these bags are a subset whose points no longer follow the rows that they came in, so one column of types could misalign; give the types bag by bag"
        );
        ensure!(
            count == points,
            Data,
            "there are {count} types for {points} points; give one for each point, and none for rows that a subset or a missing value has left out"
        );
        let mut distinct = BTreeSet::new();
        for name in of_points.iter().filter(|name| !name.is_empty()) {
            distinct.insert(*name);
            ensure!(
                distinct.len() <= MOST_TYPES,
                Data,
                "there are over {MOST_TYPES} different types; give each point's type, not its id"
            );
        }
        ensure!(!distinct.is_empty(), Data, "every point's type is missing");
        let has_label = |&bag: &usize| {
            left_out.positions.binary_search_by(|other| other.total_cmp(&(job.position(bag) as f64))).is_err()
        };
        let kept = (0..given.len()).filter(has_label).collect();
        let rows = given.caller_rows().filter(|_| !by_bag);
        Ok(Self { of_points, rows, distinct: distinct.into_iter().collect(), given, kept })
    }

    /// Also gives each type's share of each bag.
    pub(super) fn summarise(
        &self,
        job: &Job,
        inquiry: &mut Inquiry,
        searched: &Searched,
    ) -> Result<(Types, Vec<Vec<f64>>)> {
        let (sample, level, count) = (&inquiry.sample, inquiry.testing.level, self.distinct.len());
        let bags = sample.bags;
        let type_of = |bag: usize, row: Row| {
            let point = self.given.offsets()[self.kept[bag]] + row.point - bags.offsets()[bag];
            self.distinct.binary_search(&self.of_points[self.rows.map_or(point, |rows| rows[point])]).ok()
        };
        let shares = sample.shares(job, count, false, type_of)?;
        let capped =
            if sample.cap.is_some() { sample.shares(job, count, true, type_of)? } else { shares.clone() };
        let Definition::Gates(gates) = &searched.definition else { unreachable!("count bags take no types") };
        let both = sample.shares(job, searched.findings.len() * count, false, |bag, row| {
            Some(gates.first(|feature| bags.value(row.stored, feature))? * count + type_of(bag, row)?)
        })?;
        let mut composition = memory::matrix(searched.findings.len(), count, "the types")?;
        for ((population, kind), part) in composition.indexed_iter_mut() {
            *part =
                mean(both[population * count + kind].iter().copied()) / searched.findings[population].share;
        }
        let design = Design::new(job, bags, inquiry.problem, &sample.sizes(f64::INFINITY))?;
        let tested = test(job, inquiry, &design, count, |kind, shares| {
            shares.iter_mut().zip(&capped[kind]).for_each(|(share, own)| *share = *own as f32);
        })?;
        let findings = (0..count)
            .map(|kind| tested.finding(&design, kind, &shares[kind], &capped[kind], level))
            .collect();
        Ok((
            Types { names: self.distinct.iter().map(|&name| name.into()).collect(), findings, composition },
            shares,
        ))
    }
}
