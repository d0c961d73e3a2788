//! Missing values. What is left out or filled in never depends on a label, and a value is only ever filled in from its
//! own bag, so nothing passes from a bag that a fold tests to one that it trains on.

use super::{Bags, Row, mention};
use crate::runtime::{Job, Result, ensure, error};

const SHOWN: usize = 8;

impl Bags {
    fn lacks(&self, row: Row, feature: usize) -> bool {
        self.value(row.stored, feature).is_nan()
    }

    /// Applies a value of the option `missing` other than `error`, to bags that were just copied. The `text` columns
    /// hold codes.
    pub(super) fn without_missing_values(&self, job: &Job, policy: &str, text: &[usize]) -> Result<Self> {
        let counts = self.map_bags(job, |bag| {
            let count = |feature| self.rows_of(bag).filter(|&row| self.lacks(row, feature)).count();
            (0..self.dim).map(count).collect::<Vec<usize>>()
        })?;
        let (complete, affected): (Vec<usize>, Vec<usize>) =
            (0..self.dim).partition(|&feature| counts.iter().all(|counts| counts[feature] == 0));
        let names: Vec<String> =
            affected.iter().map(|&feature| mention(job, self.feature_names(), feature)).collect();
        let names = names.join(", ");
        if policy == "drop_features" {
            ensure!(!complete.is_empty(), Data, "every column has missing values");
            job.warn(&format!("left out the columns that have missing values: {names}"));
            return self.select_features(&complete);
        }
        affected.iter().try_for_each(|&feature| self.require_some_values(job, feature))?;
        let share = |bag: usize| counts[bag].iter().sum::<usize>() as f64 / self.size(bag) as f64;
        let worst = (0..self.len()).max_by(|&a, &b| share(a).total_cmp(&share(b))).expect("there are bags");
        let bag = mention(job, self.names(), worst);
        if policy == "impute" {
            let (total, most) = (counts.iter().flatten().sum::<usize>(), counts[worst].iter().sum::<usize>());
            job.warn(&format!(
                "filled in {total} missing values of {names} from similar points of the same bag; the worst bag, {bag}, had {most} in {} points",
                self.size(worst)
            ));
            return self.imputed(job, text);
        }
        let kept = self.complete_points(job)?;
        job.warn(&format!(
            "left out {} of {} points for missing values of {names}; the worst bag, {bag}, keeps {} of {}",
            self.point_count() - kept.point_count(),
            self.point_count(),
            kept.size(worst),
            self.size(worst)
        ));
        Ok(kept)
    }

    /// Other bags could only lend an average, and its absence of spread would mark the bag.
    pub(super) fn require_some_values(&self, job: &Job, feature: usize) -> Result<()> {
        let has_none =
            |&bag: &usize| self.rows_of(bag).all(|row| row.weight == 0.0 || self.lacks(row, feature));
        let without: Vec<usize> = (0..self.len()).filter(has_none).collect();
        let mut names: Vec<String> =
            without.iter().take(SHOWN).map(|&bag| mention(job, self.names(), bag)).collect();
        names.extend((without.len() > SHOWN).then(|| format!("and {} more", without.len() - SHOWN)));
        ensure!(
            without.is_empty(),
            Data,
            "the column {} is missing altogether in these bags: {}; leave out those bags, or the column, as \"missing\" set to \"drop_features\" does",
            mention(job, self.feature_names(), feature),
            names.join(", ")
        );
        Ok(())
    }

    fn complete_points(&self, job: &Job) -> Result<Self> {
        let is_complete = |&row: &Row| !(0..self.dim).any(|feature| self.lacks(row, feature));
        let members: Vec<Vec<Row>> =
            self.map_bags(job, |bag| self.rows_of(bag).filter(is_complete).collect())?;
        if let Some(bag) = members.iter().position(|rows| rows.iter().all(|row| row.weight == 0.0)) {
            return Err(error!(
                Data,
                "every point of bag {} has a missing value; leave out that bag, or set \"missing\" to \"impute\"",
                mention(job, self.names(), bag)
            ));
        }
        let caller_rows =
            self.caller_rows().map(|_| self.closed_up_rows(members.iter().flatten().map(|row| row.point)));
        Ok(Self { caller_rows, grouped_by_id: self.grouped_by_id, ..self.with_members(&members)? })
    }
}
