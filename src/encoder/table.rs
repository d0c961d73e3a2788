//! A unit vector for each item. In training, the table and its moments stay in the back end's memory.
//!
//! The row of an item that no training bag used is zero, and stays so.

use std::sync::Arc;

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::sampling::{Sampler, without_repeats};
use super::training::Trainer;
use super::{Encoder, ranks};
use crate::bags::{Bags, Items, Naming, Tally, Values};
use crate::engine::{Batch, Layers, Upstream, make_unit};
use crate::runtime::memory::{self, flat, flat_mut};
use crate::runtime::{Result, ensure, error};

/// The row of each of the items of `bags` that the table knows.
pub(super) fn rows_of_items(table: &Array2<f32>, items: &Items, bags: &Bags) -> Result<Vec<Option<usize>>> {
    let tally =
        bags.tally().ok_or_else(|| error!(Argument, "a table encoder takes count bags, not points"))?;
    let mut rows =
        tally.items.places_among(0..tally.items.count, items.names.as_deref(), items.count, "the encoder")?;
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
    let mut used = bags.census()?.items;
    if let Some(names) = bags.item_names() {
        used.sort_by_key(|&item| &names[item]);
    }
    let count = bags.item_count().unwrap_or_default();
    let mut table = memory::matrix::<f32>(count, outputs, "the table")?;
    for item in used {
        let row = &mut flat_mut(&mut table)[item * outputs..][..outputs];
        row.fill_with(|| {
            let radius = (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
            (radius * (std::f64::consts::TAU * random.random::<f64>()).cos()) as f32
        });
        make_unit(row);
    }
    Ok((table, Arc::new(Items { count, names: bags.item_names().map(<[String]>::to_vec), kernel: None })))
}

/// The bags on the table's items, whose coordinates are the table's rows. Items that the table lacks are left
/// out. A bag of nothing else becomes one more item, at the centre, which is equally far from all others.
pub(super) fn encode(table: &Array2<f32>, items: &Items, bags: &Bags) -> Result<Bags> {
    encode_in_order(table, items, bags, None)
}

/// With `ranks` of the table's rows, each bag's entries are sorted by rank. Otherwise the entries keep their order.
fn encode_in_order(table: &Array2<f32>, items: &Items, bags: &Bags, ranks: Option<&[usize]>) -> Result<Bags> {
    let rows = rows_of_items(table, items, bags)?;
    let tally = bags.tally().expect("their items were found");
    let mut entries = memory::reserved(bags.point_count(), "the counts")?;
    let mut weights: Vec<f64> = memory::reserved(bags.point_count(), "the counts")?;
    let (mut offsets, mut draws) = (vec![0], Vec::new());
    for bag in 0..bags.len() {
        let mut known: Vec<(usize, f64)> =
            bags.rows_of(bag).filter_map(|entry| Some((rows[entry.stored]?, entry.weight))).collect();
        if let Some(ranks) = ranks {
            known.sort_by_key(|&(row, _)| ranks[row]);
        }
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
    let (table, [means, squares]) = (&mut layers[0], &mut moments[0]);
    let items = items.as_ref().expect("the encoder is a table");
    let bags = encode_in_order(table, items, bags, items.names.as_deref().map(ranks).as_deref())?;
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
    let upload = |matrix: &mut Array2<f32>| device.upload(std::mem::take(matrix));
    let mut vectors = upload(table)?;
    let mut moments = [upload(means)?, upload(squares)?];
    let mut work = Workspace::<L>::new();
    let outcome = trainer.run(device, history, |random, adam, upstream| {
        let (mut points, mut batch) = sampler.draw(random);
        // A GPU gains more from steps of one shape.
        if !exact && trainer.engine.backend.cpu().is_some() {
            (points, batch) = without_repeats(&points, &batch);
        }
        let draw = Draw::new(points.into_iter().map(|point| rows[point]), batch, &mut slots);
        if exact {
            work.through_items(trainer, device, &vectors, &draw, upstream)?;
        } else {
            work.over_points(trainer, device, &vectors, &draw, upstream)?;
        }
        device.adam_on_sphere(adam, &draw.rows, &work.by_row, &mut moments, &mut vectors)
    });
    // A call that was stopped keeps its whole steps.
    for (matrix, buffer) in [table, means, squares].into_iter().zip(std::iter::once(vectors).chain(moments)) {
        *matrix = device.download_owned(buffer)?;
    }
    outcome
}

/// A step's buffers. Either method leaves in `by_row` the loss's gradient in each of the draw's rows.
struct Workspace<L: Layers> {
    points: L::Buffer,
    by_point: L::Buffer,
    by_row: L::Buffer,
}

impl<L: Layers> Workspace<L> {
    fn new() -> Self {
        Self { points: L::Buffer::default(), by_point: L::Buffer::default(), by_row: L::Buffer::default() }
    }

    /// The Gram of bags of one item is K, and G = W K Wᵀ.
    fn through_items(
        &mut self,
        trainer: &Trainer,
        device: &L,
        table: &L::Buffer,
        draw: &Draw,
        upstream: Upstream<L>,
    ) -> Result<()> {
        let weights = device.upload_wide(draw.weights()?)?;
        let singletons = Batch { offsets: (0..=draw.rows.len()).collect(), weights: None };
        let mut by_kernel =
            |kernel: &L::Wide| device.mix_backward(&weights, &upstream(&device.mix(&weights, kernel)?)?);
        device.gather_rows(table, &draw.rows, &mut self.points)?;
        trainer.pull_back(device, &self.points, &singletons, &mut by_kernel, &mut self.by_row)
    }

    fn over_points(
        &mut self,
        trainer: &Trainer,
        device: &L,
        table: &L::Buffer,
        draw: &Draw,
        upstream: Upstream<L>,
    ) -> Result<()> {
        let rows: Vec<usize> = draw.slots.iter().map(|&slot| draw.rows[slot]).collect();
        device.gather_rows(table, &rows, &mut self.points)?;
        trainer.pull_back(device, &self.points, &draw.batch, upstream, &mut self.by_point)?;
        device.scatter_rows(&self.by_point, &draw.slots, draw.rows.len(), &mut self.by_row)
    }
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
