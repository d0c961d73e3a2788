//! What the whole search finds when the labels are shuffled: Westfall and Young's maximum statistic.

use super::design::{Contrast, Design};
use crate::analysis::shuffles::Shuffles;
use crate::runtime::statistics::sorted;
use crate::runtime::{GoOn, Job, Result};

/// The shuffles stop after this many if the real labels are this much short of significant.
const FIRST_LOOK: usize = 100;
const HOPELESS: f64 = 0.25;
const CONTRASTS_PER_TASK: usize = 10;

/// What the caller asks of the shuffles.
#[derive(Clone, Copy)]
pub(crate) struct Testing {
    pub(crate) permutations: usize,
    /// The highest p-value that is reported.
    pub(crate) alpha: f64,
    pub(crate) level: f64,
    pub(crate) seed: u64,
}

/// A search has `N` families of candidates. A larger family finds more by chance, so a candidate's score is its statistic
/// less its family's usual best.
pub(super) struct Null<const N: usize> {
    usual: [f64; N],
    /// The best score of each labelling, the real one included, rising.
    scores: Vec<f64>,
    /// The real one's.
    observed: f64,
}

impl<const N: usize> Null<N> {
    /// `search` gets the contrasts of several labellings, and gives the best statistic in each family for each.
    pub(super) fn new(
        job: &Job,
        design: &Design,
        shuffles: &mut Shuffles,
        testing: Testing,
        search: impl Fn(&[Vec<Contrast>], GoOn) -> Result<Vec<[f64; N]>> + Sync,
    ) -> Result<Self> {
        let mut bests = job.map(1, |_, go_on| search(&[design.observed()], go_on))?.concat();
        let (total, per_task) = (1 + testing.permutations, CONTRASTS_PER_TASK.div_ceil(design.outputs()));
        while bests.len() < total {
            let batch = (FIRST_LOOK * job.threads().div_ceil(4)).min(total - bests.len());
            let batch = if bests.len() == 1 { batch.min(FIRST_LOOK - 1) } else { batch };
            let donors: Vec<Vec<usize>> = (0..batch).map(|_| shuffles.draw()).collect();
            let tasks: Vec<&[Vec<usize>]> = donors.chunks(per_task).collect();
            let found = job.map(tasks.len(), |task, go_on| {
                search(&tasks[task].iter().map(|donors| design.contrasts(donors)).collect::<Vec<_>>(), go_on)
            })?;
            bests.extend(found.concat());
            job.advance(bests.len() as f64 / total as f64)?;
            if bests.len() == FIRST_LOOK && Self::of(&bests).best_p_value() > testing.alpha + HOPELESS {
                break;
            }
        }
        Ok(Self::of(&bests))
    }

    /// The real labels count like any shuffle, which keeps the test exact.
    fn of(bests: &[[f64; N]]) -> Self {
        let mut usual: [f64; N] =
            std::array::from_fn(|family| sorted(bests.iter().map(|best| best[family]))[bests.len() / 2]);
        (1..N).for_each(|family| usual[family] = usual[family].max(usual[family - 1]));
        let score = |best: &[f64; N]| {
            best.iter().zip(usual).map(|(best, usual)| best - usual).fold(f64::MIN, f64::max)
        };
        Self { usual, scores: sorted(bests.iter().map(score)), observed: score(&bests[0]) }
    }

    pub(super) fn score(&self, family: usize, statistic: f64) -> f64 {
        statistic - self.usual[family]
    }

    /// The share of the labellings whose best score is as high. Scores that differ by rounding are ties.
    pub(super) fn p_value(&self, score: f64) -> f64 {
        let score = score.min(self.observed);
        let lower = self.scores.partition_point(|&other| other < score - 1e-3 * (1.0 + score.abs()));
        (self.scores.len() - lower) as f64 / self.scores.len() as f64
    }

    pub(super) fn best_p_value(&self) -> f64 {
        self.p_value(self.observed)
    }

    /// The statistic in this family that the search stays below in a share `level` of the shuffles.
    pub(super) fn critical(&self, family: usize, level: f64) -> f64 {
        let rank = ((level * self.scores.len() as f64).ceil() as usize).clamp(1, self.scores.len());
        (self.scores[rank - 1] + self.usual[family]).max(0.0)
    }

    pub(super) fn permutations(&self) -> usize {
        self.scores.len() - 1
    }
}
