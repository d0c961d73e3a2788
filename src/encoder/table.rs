//! A unit vector for each item. The table stays on the host; a step sends the back end only its batch's rows.
//!
//! The row of an item that no training bag used is zero, and stays so.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::Encoder;
use super::sampling::Sampler;
use super::training::{Trainer, Upstream};
use crate::bags::{Bags, Items, Naming, Tally, Values};
use crate::engine::{AdamStep, Batch, Layers};
use crate::runtime::linear_algebra::{product, transposed_product};
use crate::runtime::memory::{self, flat, flat_mut};
use crate::runtime::{Result, ensure, error};

#[inline(always)]
fn dot(first: &[f32], second: &[f32]) -> f32 {
    // Independent sums vectorise.
    let mut sums = [0.0; 8];
    let ((first, first_rest), (second, second_rest)) = (first.as_chunks::<8>(), second.as_chunks::<8>());
    for (first, second) in first.iter().zip(second) {
        (0..8).for_each(|lane| sums[lane] += first[lane] * second[lane]);
    }
    sums.into_iter().chain(first_rest.iter().zip(second_rest).map(|(a, b)| a * b)).sum()
}

#[inline(always)]
fn normalise(row: &mut [f32]) {
    let shrink = dot(row, row).sqrt().recip();
    row.iter_mut().for_each(|value| *value *= shrink);
}

/// The row of each of the items of `bags` that the table knows.
pub(super) fn rows_of_items(table: &Array2<f32>, items: &Items, bags: &Bags) -> Result<Vec<Option<usize>>> {
    let tally =
        bags.tally().ok_or_else(|| error!(Argument, "a table encoder takes count bags, not points"))?;
    let mut rows = tally.items.places_among(items.names.as_deref(), items.count, "the encoder")?;
    rows.iter_mut()
        .for_each(|row| *row = row.filter(|&row| table.row(row).iter().any(|&value| value != 0.0)));
    Ok(rows)
}

/// Uniform points on the sphere for the items in use, and which items the rows stand for.
pub(super) fn initial(
    bags: &Bags,
    outputs: usize,
    random: &mut ChaCha8Rng,
) -> Result<(Array2<f32>, Arc<Items>)> {
    let (used, count) = (bags.usage()?.items, bags.item_count().unwrap_or_default());
    let mut table = memory::matrix::<f32>(count, outputs, "the table")?;
    for item in used {
        let row = &mut flat_mut(&mut table)[item * outputs..][..outputs];
        row.fill_with(|| {
            let radius = (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
            (radius * (std::f64::consts::TAU * random.random::<f64>()).cos()) as f32
        });
        normalise(row);
    }
    Ok((table, Arc::new(Items { count, names: bags.item_names().map(<[String]>::to_vec), kernel: None })))
}

/// The bags on the table's items, with its rows as their coordinates. Items that it does not know are left
/// out. A bag of nothing else becomes one more item, at the centre, which is equally far from all others.
pub(super) fn encode(table: &Array2<f32>, items: &Items, bags: &Bags) -> Result<Bags> {
    let (rows, tally) = (rows_of_items(table, items, bags)?, bags.tally().expect("their items were found"));
    let mut entries = memory::reserved(bags.point_count(), "the counts")?;
    let mut weights: Vec<f64> = memory::reserved(bags.point_count(), "the counts")?;
    let (mut offsets, mut draws) = (vec![0], Vec::new());
    for bag in 0..bags.len() {
        let mut known: Vec<(usize, f64)> =
            bags.rows_of(bag).filter_map(|entry| Some((rows[entry.stored]?, entry.weight))).collect();
        let mut share: f64 = known.iter().map(|(_, weight)| weight).sum();
        draws.push((tally.draws[bag] * share).round());
        if share == 0.0 {
            (known, share) = (vec![(items.count, 1.0)], 1.0);
        }
        entries.extend(known.iter().map(|&(row, _)| row as u32));
        weights.extend(known.iter().map(|(_, weight)| weight / share));
        offsets.push(entries.len());
    }
    let mut values = memory::zeros(items.count + 1, table.ncols(), "the encoded items")?;
    values[..table.len()].copy_from_slice(flat(table));
    let names = items.names.as_ref().map(|names| names.iter().cloned().chain([String::new()]).collect());
    let tally = Tally::new(Arc::new(Items { count: items.count + 1, names, kernel: None }), entries, draws);
    Ok(bags.recounted((Values::F32(values), table.ncols()), &offsets, weights, tally))
}

/// A bag of one point for each row.
pub(super) fn items_as_bags(table: &Array2<f32>, items: &Items) -> Result<Bags> {
    let mut values = memory::reserved(table.len(), "the encoded items")?;
    values.extend_from_slice(flat(table));
    let (offsets, naming): (Vec<usize>, _) =
        ((0..=items.count).collect(), Naming { names: items.names.clone(), ..Naming::default() });
    Ok(Bags::assemble(Values::F32(values), table.ncols(), &offsets, None, naming))
}

pub(super) fn train<L: Layers>(
    trainer: &Trainer,
    device: &L,
    encoder: &mut Encoder,
    bags: &Bags,
) -> Result<()> {
    let Encoder { layers, moments, history, items, .. } = encoder;
    let (table, moments) = (&mut layers[0], &mut moments[0]);
    let bags = encode(table, items.as_ref().expect("the encoder is a table"), bags)?;
    let usable: Vec<usize> =
        (0..bags.len()).filter(|&bag| bags.rows_of(bag).all(|row| row.stored < table.nrows())).collect();
    ensure!(usable.len() > 1, Data, "fewer than two bags hold an item that the encoder knows");
    let bags = bags.subset(trainer.engine.job, &usable)?;
    let rows: Vec<usize> = bags.rows().map(|row| row.stored).collect();

    let settings = trainer.settings;
    let exact = !settings.is_set("batch_points");
    let points = if exact { usize::MAX } else { settings.count("batch_points") };
    let sampler = Sampler::new(&bags, settings.count("batch_bags"), points)?;
    let mut slots = memory::zeros(table.nrows(), 1, "the table")?;
    trainer.run(history, |random, adam, upstream| {
        let (points, batch) = sampler.draw(random);
        let draw = Draw::new(points.into_iter().map(|point| rows[point]), batch, &mut slots);
        let mut gradient = draw.gradient(trainer, device, table, exact, upstream)?;
        update(adam, &draw.rows, &mut gradient, moments, table);
        Ok(())
    })
}

/// A batch, and the table's rows that it uses.
struct Draw {
    batch: Batch,
    /// Each once.
    rows: Vec<usize>,
    /// Each point's position in `rows`.
    slots: Vec<usize>,
}

impl Draw {
    /// `points` are rows of the table. `slot_of` is scratch space with a value for each, which may be stale.
    fn new(points: impl Iterator<Item = usize>, batch: Batch, slot_of: &mut [usize]) -> Self {
        let mut rows = Vec::new();
        let place = |row: usize| {
            if rows.get(slot_of[row]) != Some(&row) {
                slot_of[row] = rows.len();
                rows.push(row);
            }
            slot_of[row]
        };
        let slots = points.map(place).collect();
        Self { batch, rows, slots }
    }

    /// The loss's gradient in each of the rows, through the kernel between them or over the pairs of points.
    fn gradient<L: Layers>(
        &self,
        trainer: &Trainer,
        device: &L,
        table: &Array2<f32>,
        through_items: bool,
        upstream: Upstream,
    ) -> Result<Array2<f32>> {
        let outputs = table.ncols();
        let pull_back =
            |rows: &mut dyn ExactSizeIterator<Item = usize>, batch: &Batch, upstream: Upstream| {
                let (mut points, mut gradient) =
                    (memory::matrix(rows.len(), outputs, "a batch")?, L::Buffer::default());
                for (point, row) in flat_mut(&mut points).chunks_mut(outputs).zip(rows) {
                    point.copy_from_slice(&flat(table)[row * outputs..][..outputs]);
                }
                trainer.pull_back(device, &device.upload(points)?, batch, upstream, &mut gradient)?;
                device.download(&gradient)
            };
        if through_items {
            // The Gram of bags of one item is K, and G = W K Wᵀ.
            let weights = self.weights()?;
            let transposed = weights.t().as_standard_layout().into_owned();
            let singles = Batch { offsets: (0..=self.rows.len()).collect(), weights: None };
            return pull_back(&mut self.rows.iter().copied(), &singles, &mut |kernel| {
                let gram = product(&product(&weights, kernel)?, &transposed)?;
                let symmetric = (&gram + &gram.t()) * 0.5;
                transposed_product(&weights, &product(&upstream(&symmetric)?, &weights)?)
            });
        }
        let by_point = pull_back(&mut self.slots.iter().map(|&slot| self.rows[slot]), &self.batch, upstream)?;
        let mut by_row = memory::matrix::<f32>(self.rows.len(), outputs, "a batch's gradient")?;
        for (pull, slot) in flat(&by_point).chunks(outputs).zip(&self.slots) {
            flat_mut(&mut by_row)[slot * outputs..]
                .iter_mut()
                .zip(pull)
                .for_each(|(sum, value)| *sum += value);
        }
        Ok(by_row)
    }

    /// W, bags by rows.
    fn weights(&self) -> Result<Array2<f64>> {
        let Batch { offsets, weights } = &self.batch;
        let weights = weights.as_ref().expect("count bags have weights");
        let mut matrix = memory::matrix(offsets.len() - 1, self.rows.len(), "a batch's weights")?;
        for (mut row, ends) in matrix.axis_iter_mut(Axis(0)).zip(offsets.windows(2)) {
            (ends[0]..ends[1]).for_each(|point| row[self.slots[point]] += weights[point]);
        }
        Ok(matrix)
    }
}

/// An Adam step along the sphere. Other rows and their moments are left as they are.
fn update(
    adam: AdamStep,
    rows: &[usize],
    gradient: &mut Array2<f32>,
    [means, squares]: &mut [Array2<f32>; 2],
    table: &mut Array2<f32>,
) {
    let outputs = table.ncols();
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            for (gradient, row) in flat_mut(gradient).chunks_mut(outputs).zip(rows) {
                let [vector, means, squares] = [&mut *table, &mut *means, &mut *squares]
                    .map(|matrix| &mut flat_mut(matrix)[row * outputs..][..outputs]);
                let radial = dot(gradient, vector);
                gradient.iter_mut().zip(&*vector).for_each(|(slope, value)| *slope -= radial * value);
                adam.apply(gradient, [means, squares], vector);
                normalise(vector);
            }
        },
    );
}
