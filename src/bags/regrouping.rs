//! New bags from the points of others.

use std::ops::Range;
use std::sync::Arc;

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
            imputed: None,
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

    /// [`Self::regrouped`], with one list of points for each of these bags, which keep their names and covariates.
    pub(super) fn with_members(&self, members: &[Vec<Row>]) -> Result<Self> {
        Ok(Self {
            names: self.names.clone(),
            covariates: self.covariates.clone(),
            ..self.regrouped(members)?
        })
    }

    /// The same points, with nothing that says whose they are.
    pub(crate) fn anonymous(&self) -> Self {
        Self {
            names: None,
            covariates: Arc::default(),
            grouped_by_id: false,
            caller_rows: None,
            imputed: None,
            ..self.clone()
        }
    }
}
