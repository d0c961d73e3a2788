//! Merges the embeddings of bags that come in parts.

use std::collections::HashMap;

use ndarray::ArrayView2;

use crate::runtime::{Report, Result, ensure, error, listing};

/// The embeddings of a cohort that is read one chunk at a time. Bags of one name are parts of one bag.
#[derive(Clone, Debug, Default)]
pub struct Chunks {
    width: usize,
    /// Empty if the bags have no names.
    names: Vec<String>,
    row_of: HashMap<String, usize>,
    /// Each bag's weight so far, or NaN if that is unknown.
    totals: Vec<f64>,
    /// A row for each bag: the weighted mean of its parts so far.
    means: Vec<f64>,
}

impl Chunks {
    /// Adds a chunk's rows from [`Context::embed`](crate::Context::embed). A chunk that is refused changes nothing.
    ///
    /// `totals` has each part's number of points or total weight. It may be absent, or NaN for a bag that comes whole, as all
    /// bags without `names` do. Returns the row of each part's bag in [`Self::embeddings`].
    pub fn add(
        &mut self,
        embedded: ArrayView2<f64>,
        names: Option<&[&str]>,
        totals: Option<&[f64]>,
    ) -> Result<Vec<usize>> {
        ensure!(embedded.ncols() > 0, Argument, "the embeddings of a chunk have no columns");
        let unknown = vec![f64::NAN; embedded.nrows()];
        let totals = totals.unwrap_or(&unknown);
        self.check(embedded, names, totals)?;
        self.means.try_reserve(embedded.len()).map_err(|_| {
            error!(
                Memory,
                "not enough memory for the embeddings of {} bags",
                self.totals.len() + totals.len()
            )
        })?;
        self.width = embedded.ncols();
        let mut rows = Vec::new();
        for (part, (values, &total)) in embedded.rows().into_iter().zip(totals).enumerate() {
            let name = names.map(|names| names[part]);
            let row = name.and_then(|name| self.row_of.get(name).copied()).unwrap_or(self.totals.len());
            if row < self.totals.len() {
                self.totals[row] += total;
                let share = total / self.totals[row];
                for (mean, value) in self.means[row * self.width..].iter_mut().zip(values) {
                    *mean += share * (value - *mean);
                }
            } else {
                self.row_of.extend(name.map(|name| (name.to_owned(), row)));
                self.names.extend(name.map(str::to_owned));
                self.totals.push(total);
                self.means.extend(values);
            }
            rows.push(row);
        }
        Ok(rows)
    }

    fn check(&self, embedded: ArrayView2<f64>, names: Option<&[&str]>, totals: &[f64]) -> Result<()> {
        let (parts, width) = embedded.dim();
        for (count, what) in [(totals.len(), "totals"), (names.map_or(parts, <[_]>::len), "names")] {
            ensure!(count == parts, Argument, "there are {count} {what} for {parts} bags");
        }
        if !self.totals.is_empty() {
            ensure!(
                width == self.width,
                Argument,
                "the chunk's embeddings have {width} values each, but the earlier ones have {}",
                self.width
            );
            ensure!(
                names.is_none() == self.names.is_empty(),
                Data,
                "some chunks have bags with names or ids and others do not, so they cannot be merged"
            );
        }
        ensure!(
            embedded.iter().all(|value| value.is_finite()),
            Data,
            "the embeddings of a chunk must be finite"
        );
        ensure!(
            totals.iter().all(|&total| total.is_nan() || (total > 0.0 && total.is_finite())),
            Data,
            "the totals of a chunk must be finite and above 0"
        );
        let (mut in_chunk, mut unknown) = (HashMap::new(), Vec::new());
        for (&name, &total) in names.unwrap_or_default().iter().zip(totals) {
            ensure!(!name.is_empty(), Data, "the name of a bag in the chunk is missing");
            let earlier = in_chunk.insert(name, total).or(self.row_of.get(name).map(|&row| self.totals[row]));
            if earlier.is_some_and(|earlier| (earlier + total).is_nan()) {
                unknown.push(name);
            }
        }
        ensure!(
            unknown.is_empty(),
            Data,
            "weighted and count bags forget their total weights, so merging needs totals for these, which span several chunks: {}",
            listing(unknown)
        );
        Ok(())
    }

    /// A row for each bag so far, in order of first appearance.
    pub fn embeddings(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.totals.len(), self.width), &self.means).expect("it holds whole rows")
    }

    /// The number of `bags` and of `landmarks`, and the bags' `names`.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        report.add_count("bags", self.totals.len());
        report.add_count("landmarks", self.width);
        report.add_names("names", (self.names.len() == self.totals.len()).then_some(&self.names));
        report
    }
}
