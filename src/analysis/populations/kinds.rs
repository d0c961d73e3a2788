//! The test of populations that are given and need no search: the items of count bags, and cell types.

use super::candidates::{Candidates, strongest};
use super::design::Design;
use super::null::Null;
use super::{Finding, Inquiry};
use crate::runtime::statistics::mean;
use crate::runtime::{Job, Result};

/// The test of some kinds of points, each against the target that it follows best.
pub(super) struct Tested {
    pub(super) null: Null<1>,
    /// Each kind's target and statistic.
    pub(super) bests: Vec<(usize, f64)>,
}

/// `fill` writes a kind's share of each bag.
pub(super) fn test(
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
    pub(super) fn p_value(&self, statistic: f64) -> f64 {
        self.null.p_value(self.null.score(0, statistic))
    }

    /// `tested` are the kind's shares after any thinning.
    pub(super) fn finding(
        &self,
        design: &Design,
        kind: usize,
        shares: &[f64],
        tested: &[f64],
        level: f64,
    ) -> Finding {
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
