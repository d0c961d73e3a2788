//! G = W K Wᵀ for count bags whose items have no coordinates: K is the caller's matrix, or the identity.

use ndarray::Array2;

use super::overlaps::{self, dense_overlaps, overlaps};
use crate::bags::{Bags, Items, mention};
use crate::engine::{Engine, Mixture};
use crate::kernel::{Family, Kernel};
use crate::runtime::{Job, Result, ensure, error};

/// Two item kernels are the same if they agree to this share of their diagonals.
const AGREEMENT: f64 = 1e-5;
const ENTRIES_PER_POLL: usize = 256;

/// What multiplies W K Wᵀ. The item kernel is the inner product of the items, so only `linear` applies.
pub(super) fn linear_weight(kernel: &Kernel) -> Result<f64> {
    ensure!(
        kernel.terms().all(|term| term.family == Family::LINEAR),
        Argument,
        "count bags without item coordinates take only the linear kernel, which is their item kernel, not {kernel}"
    );
    Ok(kernel.terms().map(|term| term.weight).sum())
}

fn items_of(bags: &Bags) -> &Items {
    &bags.tally().expect("bags without coordinates are count bags").items
}

pub(super) fn self_terms(job: &Job, bags: &Bags) -> Result<Vec<f64>> {
    let kernel = &items_of(bags).kernel;
    job.map(bags.len(), |bag, go_on| {
        let entries: Vec<(usize, f64)> = bags.rows_of(bag).map(|row| (row.stored, row.weight)).collect();
        let against_bag = |item: usize, own_weight: f64| match kernel {
            Some(kernel) => entries.iter().map(|&(other, weight)| weight * kernel[(item, other)]).sum(),
            None => own_weight,
        };
        let entries = entries.chunks(ENTRIES_PER_POLL).take_while(|_| go_on()).flatten();
        Ok(entries.map(|&(item, weight)| weight * against_bag(item, weight)).sum())
    })
}

pub(super) fn gram(engine: Engine, a: &Bags, b: Option<&Bags>) -> Result<Array2<f64>> {
    let (job, row_items, column_items) = (engine.job, items_of(a), items_of(b.unwrap_or(a)));
    let (Some(own), Some(other)) = (&row_items.kernel, &column_items.kernel) else {
        ensure!(
            row_items.kernel.is_none() && column_items.kernel.is_none(),
            Argument,
            "one set of count bags has an item kernel and the other has none; give it to both"
        );
        if let Some(gram) = b.is_none().then(|| dense_overlaps(engine, a)).flatten() {
            return gram;
        }
        let (rows, columns) = (a.census()?, b.map(Bags::census).transpose()?);
        let places = Side { items: row_items, used: &rows.items }.places_in(column_items)?;
        let columns = b.zip(columns.as_ref()).map(|(bags, census)| overlaps::Side { bags, census });
        return overlaps(engine, overlaps::Side { bags: a, census: &rows }, columns, &places);
    };
    let (rows, columns) = (a.usage_by_frequency()?, b.map(Bags::usage_by_frequency).transpose()?);
    let mixture = Mixture { rows: &rows, columns: columns.as_ref() };
    let columns = mixture.columns.unwrap_or(&rows);
    let row_side = Side { items: row_items, used: &rows.items };
    let column_side = Side { items: column_items, used: &columns.items };
    let row_places = row_side.places_in(column_side.items)?;
    let column_places = column_side.places_in(row_side.items)?;
    if !std::ptr::eq(own, other) {
        let from_columns = column_side.placed(&column_places).map(|(item, place)| (place, item));
        let mut shared: Vec<(usize, usize)> = row_side.placed(&row_places).chain(from_columns).collect();
        shared.sort_unstable();
        shared.dedup();
        check_agreement(job, &shared, [own, other], row_side.items.names.as_deref())?;
    }
    let complete = |places: &[Option<usize>]| places.iter().copied().collect::<Option<Vec<usize>>>();
    match (complete(&row_places), complete(&column_places)) {
        (Some(places), _) => {
            mixture.gram_of_table(job, |row, column| other[(places[row], columns.items[column])])
        }
        (_, Some(places)) => mixture.gram_of_table(job, |row, column| own[(rows.items[row], places[column])]),
        _ => Err(error!(
            Data,
            "neither item kernel holds both the item {} and the item {}; give one set of bags a kernel over all items",
            row_side.first_unplaced(job, &row_places),
            column_side.first_unplaced(job, &column_places)
        )),
    }
}

#[derive(Clone, Copy)]
struct Side<'a> {
    items: &'a Items,
    used: &'a [usize],
}

impl Side<'_> {
    /// The place in `other` of each item in use.
    fn places_in(self, other: &Items) -> Result<Vec<Option<usize>>> {
        if std::ptr::eq(self.items, other) {
            return Ok(self.used.iter().copied().map(Some).collect());
        }
        let used = self.used.iter().copied();
        self.items.places_among(used, other.names.as_deref(), other.count, "the other bags")
    }

    fn first_unplaced(self, job: &Job, places: &[Option<usize>]) -> String {
        let position = places.iter().position(Option::is_none).unwrap_or_default();
        mention(job, self.items.names.as_deref(), self.used[position])
    }

    /// The items in use that have a place, each with it.
    fn placed(self, places: &[Option<usize>]) -> impl Iterator<Item = (usize, usize)> {
        self.used.iter().zip(places).filter_map(|(&item, &place)| Some((item, place?)))
    }
}

/// Each of `shared` is an item's place in `own`, whose items have these names, and its place in `other`.
fn check_agreement(
    job: &Job,
    shared: &[(usize, usize)],
    [own, other]: [&Array2<f64>; 2],
    names: Option<&[String]>,
) -> Result<()> {
    let allowed = AGREEMENT * own.diag().fold(0.0, |largest: f64, &value| largest.max(value));
    for &(row, other_row) in shared {
        job.poll()?;
        for &(column, other_column) in shared {
            ensure!(
                (own[(row, column)] - other[(other_row, other_column)]).abs() <= allowed,
                Data,
                "the two sets of bags have different kernels between items {} and {}",
                mention(job, names, row),
                mention(job, names, column)
            );
        }
    }
    Ok(())
}
