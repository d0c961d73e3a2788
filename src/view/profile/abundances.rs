//! The shares of the items in count bags.

use std::cmp::Reverse;

use ndarray::Array2;

use super::Statistics;
use crate::bags::Bags;
use crate::engine::Engine;
use crate::persist::{Reader, Writer, require};
use crate::runtime::{Job, Result, ensure, memory};
use crate::view::{Input, References};

/// The profiles of a cohort hold about this many values, or [`FEWEST_ITEMS`] each. Rarer items are left to the
/// kernel means, which are sparse.
const VALUES: usize = 1 << 22;
const FEWEST_ITEMS: usize = 1024;

#[derive(Debug)]
pub(super) struct Abundances {
    /// The number of items that the reference bags had, and their names.
    count: usize,
    names: Option<Vec<String>>,
    /// The rising positions of those that are in the profile.
    kept: Vec<usize>,
}

fn require_counts(bags: &Bags) -> Result<()> {
    ensure!(
        bags.tally().is_some(),
        Argument,
        "the view \"abundances\" needs count bags, but these are bags of points"
    );
    Ok(())
}

impl Abundances {
    /// Calls `visit` with the bag, the column and the weight of each entry whose item is in the profile.
    fn for_each_entry(&self, bags: &Bags, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
        require_counts(bags)?;
        let (usage, items) = (bags.usage()?, &bags.tally().expect("these are count bags").items);
        let places = items.places_among(
            usage.items.iter().copied(),
            self.names.as_deref(),
            self.count,
            "the model",
        )?;
        let columns: Vec<Option<usize>> =
            places.into_iter().map(|place| self.kept.binary_search(&place?).ok()).collect();
        for (bag, entries) in usage.bags().enumerate() {
            entries.iter().for_each(|&(item, weight)| {
                columns[item as usize].into_iter().for_each(|column| visit(bag, column, weight))
            });
        }
        Ok(())
    }
}

impl Statistics for Abundances {
    fn fit(_: Engine, &References { input, options, .. }: &References) -> Result<Self> {
        require_counts(&input.bags)?;
        let (usage, names) = (input.bags.usage()?, input.bags.item_names());
        let mut prevalences = vec![0_usize; usage.items.len()];
        usage.entries.iter().for_each(|&(item, _)| prevalences[item as usize] += 1);
        let mut items: Vec<(usize, usize)> = prevalences.into_iter().zip(usage.items).collect();
        items.sort_by_key(|&(prevalence, item)| (Reverse(prevalence), names.map(|names| &names[item])));
        let mut kept: Vec<usize> = items
            .into_iter()
            .map(|(_, item)| item)
            .take((VALUES / options.bag_count).max(FEWEST_ITEMS))
            .collect();
        kept.sort_unstable();
        Ok(Self {
            count: input.bags.item_count().unwrap_or_default(),
            names: names.map(<[String]>::to_vec),
            kept,
        })
    }

    fn read(reader: &Reader, at: &str, _: usize) -> Result<Self> {
        let (name, count) = (format!("{at}items"), reader.index(&format!("{at}item_count"), usize::MAX)?);
        let kept = reader.indices(&name, None, count)?;
        require(!kept.is_empty() && kept.is_sorted_by(|low, high| low < high), &name)?;
        Ok(Self { count, names: reader.names(&format!("{at}item_names"), Some(count))?, kept })
    }

    fn write(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}item_names"), self.names.as_deref());
        writer.indices(format!("{at}item_count"), [self.count])?;
        writer.indices(format!("{at}items"), self.kept.iter().copied())
    }

    fn widths(&self) -> [usize; 2] {
        [self.kept.len(); 2]
    }

    fn of(&self, _: &Job, input: &Input) -> Result<Array2<f64>> {
        let mut profiles = memory::matrix(input.bags.len(), self.kept.len(), "the profiles")?;
        self.for_each_entry(&input.bags, |bag, column, weight| profiles[(bag, column)] = weight)?;
        Ok(profiles)
    }

    fn of_points(&self, _: &Job, points: &Bags, slopes: &Array2<f64>) -> Result<Array2<f64>> {
        let mut scores = memory::matrix(points.len(), slopes.ncols(), "the point scores")?;
        self.for_each_entry(points, |point, column, _| scores.row_mut(point).assign(&slopes.row(column)))?;
        Ok(scores)
    }
}
