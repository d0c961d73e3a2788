//! A map of points or items to the unit sphere, trained without labels so that bags spread apart.

mod history;
mod loss;
mod network;
mod objective;
mod pairwise;
mod plan;
mod polynomial;
mod sampling;
mod saving;
mod series;
mod table;
#[cfg(test)]
mod tests;
mod training;

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

pub(crate) use history::{History, Snapshot};
pub(crate) use loss::loss;
use network::Network;
pub(crate) use objective::Objective;
pub(crate) use training::{fit, refit, resume};

use crate::bags::{Bags, Items, Transform, Values};
use crate::engine::{Engine, Layers, for_backend};
use crate::kernel::Kernel;
use crate::runtime::{Call, Job, Options, Report, Result, ensure, error, memory};

/// Encoding takes about this many values of the widest layer at a time.
const VALUES_PER_PASS: usize = 1 << 20;

/// A fitted network or table, with the kernel that it was trained for and all that resuming needs.
#[derive(Clone, Debug)]
pub struct Encoder {
    pub(crate) features: Option<Vec<String>>,
    /// What a table's rows stand for. `None` for a network.
    pub(crate) items: Option<Arc<Items>>,
    pub(crate) transform: Transform,
    /// Each layer's weights, with its bias as the last row; or just the table.
    pub(crate) layers: Vec<Array2<f32>>,
    /// Adam's running mean and mean square of each layer's gradient.
    pub(crate) moments: Vec<[Array2<f32>; 2]>,
    pub(crate) kernel: Kernel,
    /// Those of `fit_encoder`, completed.
    pub(crate) options: Options,
    pub(crate) history: History,
}

impl Encoder {
    /// The kernel between encoded points.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The number of input features, which is 0 for a table.
    pub fn dim(&self) -> usize {
        if self.items.is_some() { 0 } else { self.layers[0].nrows() - 1 }
    }

    /// The dimension of the encoded points.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].ncols()
    }

    /// A table's items, each as a bag of one point that has the item's name. Their points are the encoded
    /// items, zero for those unseen in training, and their Gram under [`Self::kernel`] is the learned item kernel.
    pub fn items(&self) -> Result<Bags> {
        let items = self
            .items
            .as_ref()
            .ok_or_else(|| error!(Argument, "a network has no items; only a table has"))?;
        table::items_as_bags(&self.layers[0], items)
    }

    /// The encoder's shape, settings and training history. `docs/c-abi.md` lists the entries.
    pub fn describe(&self) -> Report {
        let mut report = self.kernel.describe();
        let settings = self.options.settings(Call::FitEncoder);
        let settings = settings.expect("fitting and loading check the options");
        report.add_count("dim", self.dim());
        report.add_numbers("hidden", self.layers[1..].iter().map(|layer| (layer.nrows() - 1) as f64));
        report.add_count("outputs", self.outputs());
        report.add_texts("transform", [self.transform.name()]);
        for name in ["encoder", "outer", "objective"] {
            report.add_texts(name, [settings.choice(name)]);
        }
        for name in ["logdet", "learning_rate", "batch_bags", "batch_points", "seed"] {
            report.add_numbers(name, settings.numbers(name).unwrap_or_default());
        }
        report.add_numbers("planned_steps", settings.numbers("steps").unwrap_or_default());
        self.history.describe(&mut report);
        report.add_names("features", self.features.as_deref());
        if let Some(items) = &self.items {
            report.add_count("items", items.count);
            report.add_names("item_names", items.names.as_deref());
        }
        report
    }

    /// The bags with just a network's features, in the network's order. A table matches items while encoding.
    pub(crate) fn inputs_of(&self, bags: &Bags) -> Result<Bags> {
        bags.require_one_panel("an encoder")?;
        match self.items {
            Some(_) => Ok(bags.clone()),
            None => bags.matched(self.features.as_deref(), self.dim(), "the encoder"),
        }
    }

    /// For a table, whether encoding keeps each of the items of `bags`.
    pub(crate) fn knows_items(&self, bags: &Bags) -> Result<Option<Vec<bool>>> {
        let rows = self
            .items
            .as_ref()
            .map(|items| table::rows_of_items(&self.layers[0], items, bags))
            .transpose()?;
        Ok(rows.map(|rows| rows.iter().map(Option::is_some).collect()))
    }

    pub(crate) fn encode(&self, engine: Engine, bags: &Bags) -> Result<Bags> {
        bags.require_one_panel("an encoder")?;
        if let Some(items) = &self.items {
            return table::encode(&self.layers[0], items, bags);
        }
        self.inputs_of(bags)?.map_coordinates(|points| {
            let encoded = for_backend!(engine.backend, device => self.run(device, engine.job, points))?;
            ensure!(
                encoded.iter().fold(true, |all, value| all & value.is_finite()),
                Data,
                "some points are too large for the encoder"
            );
            points.with_values(Values::F32(encoded), self.outputs(), None)
        })
    }

    fn run<L: Layers>(&self, device: &L, job: &Job, points: &Bags) -> Result<Vec<f32>> {
        let mut network = Network::upload(device, &self.layers)?;
        let widest = self.layers.iter().map(Array2::ncols).fold(self.dim(), usize::max);
        let rows = points.point_count();
        let step = VALUES_PER_PASS.div_ceil(widest);
        let mut encoded = memory::reserved(rows.saturating_mul(self.outputs()), "the encoded points")?;
        for first in (0..rows).step_by(step) {
            *network.input_mut() = device.upload(network_inputs(
                job,
                &self.transform,
                points,
                first..rows.min(first + step),
            )?)?;
            encoded.extend_from_slice(memory::flat(&device.download(network.forward(job)?)?));
            job.advance(first as f64 / rows as f64)?;
        }
        Ok(encoded)
    }
}

/// The places of the names, in sorted order. Training takes the features so, whatever the columns' order.
fn sorted_places(names: &[String]) -> Vec<usize> {
    let mut places: Vec<usize> = (0..names.len()).collect();
    places.sort_by_key(|&place| &names[place]);
    places
}

/// Each name's position in sorted order.
fn ranks(names: &[String]) -> Vec<usize> {
    let mut ranks = vec![0; names.len()];
    sorted_places(names).into_iter().enumerate().for_each(|(rank, place)| ranks[place] = rank);
    ranks
}

/// The transformed `points`, which are counted bag after bag.
fn network_inputs(
    job: &Job,
    transform: &Transform,
    bags: &Bags,
    points: Range<usize>,
) -> Result<Array2<f32>> {
    let (shape, values) =
        ((points.len(), bags.dim()), transform.map_some(job, bags, points, |value| value as f32)?);
    Ok(Array2::from_shape_vec(shape, values).expect("each point gave one row"))
}
