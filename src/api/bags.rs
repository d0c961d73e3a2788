use super::Context;
use crate::bags::{
    Bags, Counts, Grouping, ItemSpace, Lender, Points, Slot, borrow, build, build_counts, from_reader,
    join_panels,
};
use crate::runtime::{Call, Options, Result, ensure};

/// Where each matrix begins, if they are stacked.
fn offsets_of<'a>(matrices: impl Iterator<Item = Points<'a>>) -> Vec<usize> {
    let mut offsets = vec![0_usize];
    for matrix in matrices {
        offsets.push(offsets[offsets.len() - 1].saturating_add(matrix.shape().0));
    }
    offsets
}

impl Context {
    /// Copies the rows of one matrix into bags. `weights` has one for each row, and is normalised by bag.
    pub fn bags<'a>(
        &self,
        points: impl Into<Points<'a>>,
        grouping: Grouping,
        weights: Option<&[f64]>,
        options: &Options,
    ) -> Result<Bags> {
        let blocks = [points.into()];
        self.run(Call::Bags, options, |engine, settings| {
            build(engine.job, &blocks, grouping, weights, settings)
        })
    }

    /// Copies each matrix into a bag. `weights` has one for each row, matrix after matrix.
    pub fn bags_from_matrices(
        &self,
        matrices: &[Points],
        weights: Option<&[f64]>,
        options: &Options,
    ) -> Result<Bags> {
        let offsets = offsets_of(matrices.iter().copied());
        self.run(Call::Bags, options, |engine, settings| {
            build(engine.job, matrices, Grouping::Offsets(&offsets), weights, settings)
        })
    }

    /// Like [`Self::bags`] for a lender of one matrix, or with no `grouping` like [`Self::bags_from_matrices`], but the
    /// points stay where they are. Those with missing values or text are copied after all.
    pub fn borrow_bags(
        &self,
        lender: impl Lender + 'static,
        grouping: Option<Grouping>,
        weights: Option<&[f64]>,
        options: &Options,
    ) -> Result<Bags> {
        let count = lender.count();
        ensure!(grouping.is_none() || count == 1, Argument, "a grouping is for one matrix, not {count}");
        let offsets = offsets_of((0..count).map(|index| lender.matrix(index)));
        let grouping = grouping.unwrap_or(Grouping::Offsets(&offsets));
        self.run(Call::Bags, options, |engine, settings| {
            borrow(engine.job, Box::new(lender), grouping, weights, settings)
        })
    }

    /// `count` bags that need not fit in memory. `read` is given a zero-based position, and puts that bag into the slot.
    /// It runs on the thread that called the library: once for each bag here, and again in calls that take the bags.
    pub fn bags_from_reader(
        &self,
        count: usize,
        read: impl Fn(usize, &mut Slot) + Send + Sync + 'static,
        options: &Options,
    ) -> Result<Bags> {
        self.run(Call::Bags, options, |engine, settings| from_reader(engine.job, count, read, settings))
    }

    /// Copies counts on a set of items into bags, whose weights are each bag's counts over their total.
    pub fn count_bags(&self, counts: Counts, items: ItemSpace, options: &Options) -> Result<Bags> {
        self.run(Call::CountBags, options, |engine, settings| {
            build_counts(engine.job, counts, items, settings)
        })
    }

    /// Joins named panels, such as the tubes of each patient, by the names of their bags, or by position if none has names.
    /// The bags come in the order of the first panel, and have the covariates of all. No points are copied.
    pub fn bags_from_panels(&self, panels: &[(&str, &Bags)], options: &Options) -> Result<Bags> {
        self.run(Call::Panels, options, |engine, settings| {
            join_panels(engine.job, panels, settings.choice("missing") == "drop_bags")
        })
    }

    /// The bags at these zero-based positions, which may repeat. Nothing is copied.
    pub fn subset(&self, bags: &Bags, positions: &[usize]) -> Result<Bags> {
        self.run(Call::Bags, &Options::new(), |engine, _| bags.subset(engine.job, positions))
    }
}
