//! New bags from the points of others.

use std::ops::Range;
use std::sync::Arc;

use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;

use super::{Bags, Element, Row, Tally, for_values};
use crate::runtime::{Result, memory};

impl Bags {
    /// Bags with these points' storage and features, and nothing else.
    fn unnamed(&self, starts: Arc<[usize]>, offsets: Arc<[usize]>) -> Self {
        Self {
            starts,
            offsets,
            tally: None,
            weights: None,
            names: None,
            covariates: Arc::default(),
            grouped_by_id: false,
            caller_rows: None,
            ..self.clone()
        }
    }

    /// Each of these points, or entries of count bags, as a bag of its own. No coordinates are copied.
    pub(crate) fn single_points(&self, points: Range<usize>) -> Self {
        let stored = self.rows_in(points.clone()).map(|row| row.stored);
        let offsets = (0..=points.len()).collect();
        let Some(tally) = self.tally() else { return self.unnamed(stored.collect(), offsets) };
        let tally = Tally::new(
            tally.items.clone(),
            stored.map(|item| item as u32).collect(),
            vec![1.0; points.len()],
        );
        self.unnamed((0..points.len()).collect(), offsets).with_tally(tally)
    }

    /// Unnamed bags of the given points, each with its weight. Count bags become point bags.
    pub(crate) fn regrouped(&self, members: &[Vec<Row>]) -> Result<Self> {
        self.require_coordinates("a sample of the points")?;
        let (mut offsets, mut weights, dim) = (vec![0], Vec::new(), self.dim);
        for rows in members {
            let total: f64 = rows.iter().map(|row| row.weight).sum();
            weights.extend(rows.iter().map(|row| row.weight / total));
            offsets.push(weights.len());
        }
        let values = for_values!(self.values(), values => {
            let mut copy = memory::reserved(weights.len() * dim, "the points")?;
            members.iter().flatten().for_each(|row| copy.extend_from_slice(&values[row.stored * dim..][..dim]));
            Element::into_values(copy)
        });
        let bags = self.unnamed(offsets[..members.len()].into(), offsets.into());
        Ok(Self { values: Arc::new(values), weights: self.is_weighted().then(|| Arc::new(weights)), ..bags })
    }

    /// Up to `most` of a bag's points that have weight, in a random order.
    pub(crate) fn draw_rows(&self, bag: usize, most: usize, random: &mut ChaCha8Rng) -> Vec<Row> {
        let rows: Vec<Row> = self.rows_of(bag).filter(|row| row.weight > 0.0).collect();
        sample(random, rows.len(), most.min(rows.len())).into_iter().map(|index| rows[index]).collect()
    }

    /// The same bags, with up to `most` of each one's points.
    pub(crate) fn thinned(&self, most: usize, random: &mut ChaCha8Rng) -> Result<Self> {
        let members: Vec<Vec<Row>> = (0..self.len()).map(|bag| self.draw_rows(bag, most, random)).collect();
        Ok(Self {
            names: self.names.clone(),
            covariates: self.covariates.clone(),
            ..self.regrouped(&members)?
        })
    }
}
