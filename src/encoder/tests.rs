//! The gradient through the whole network, against finite differences of a naive f64 copy.

use ndarray::{Array2, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Objective;
use super::network::{Network, initial_layers};
use super::training::Trainer;
use crate::engine::{Backend, Batch, Cpu, Engine, Layers, Precision, for_backend};
use crate::runtime::{Call, Job, Workers};
use crate::{Kernel, Options};

const OFFSETS: [usize; 5] = [0, 1, 8, 30, 300];

fn naive_loss(objective: &Objective, layers: &[Array2<f64>], inputs: &Array2<f64>) -> f64 {
    let mut points = inputs.clone();
    for (index, layer) in layers.iter().enumerate() {
        points = points.dot(&layer.slice(s![..-1, ..])) + layer.row(layer.nrows() - 1);
        if index + 1 < layers.len() {
            points.mapv_inplace(|value| value.max(0.0));
        }
    }
    points.rows_mut().into_iter().for_each(|mut row| row /= row.dot(&row).sqrt());
    let pairs = points.dot(&points.t()).mapv(|cosine| (cosine - 1.0).exp());
    let block = |(i, j): (usize, usize)| {
        pairs.slice(s![OFFSETS[i]..OFFSETS[i + 1], OFFSETS[j]..OFFSETS[j + 1]]).mean().unwrap()
    };
    let (options, workers) = (Options::new(), Workers::new(1));
    let job = Job::new(&workers, &options, 0, "test");
    objective.evaluate(&job, &Cpu::new("auto").unwrap(), &Array2::from_shape_fn((4, 4), block)).unwrap().loss
}

/// The loss and the gradient in each layer, from the device that `DISTKERN_TEST_DEVICE` names.
fn analytic(objective: &Objective, layers: &[Array2<f32>], inputs: &Array2<f32>) -> (f64, Vec<Array2<f32>>) {
    let device = std::env::var("DISTKERN_TEST_DEVICE").unwrap_or_else(|_| "cpu".to_owned());
    let options = Options::new().with("device", device.as_str()).unwrap();
    let workers = Workers::new(2);
    let backend = Backend::new(options.settings(Call::Context).unwrap()).unwrap();
    let job = Job::new(&workers, &options, 0, "test");
    let engine = Engine { job: &job, backend: &backend, precision: Precision::Auto };
    let kernels = Options::new().with("kernel", "gaussian(1)").unwrap().with("outer", "gaussian(1)").unwrap();
    let kernels = kernels.with("precision", "auto").unwrap();
    let trainer = Trainer::new(engine, kernels.settings(Call::FitEncoder).unwrap(), 2).unwrap();
    let batch = Batch { offsets: OFFSETS.to_vec(), weights: None };
    let mut loss = 0.0;
    for_backend!(&backend, device => {
        let mut upstream = |gram: &_| {
            let evaluation = objective.evaluate(&job, device, gram)?;
            loss = evaluation.loss;
            Ok(evaluation.upstream)
        };
        let mut network = Network::upload(device, layers).unwrap();
        *network.input_mut() = device.upload(inputs.clone()).unwrap();
        network.differentiate(&trainer, &batch, &mut upstream).unwrap();
        (loss, network.weight_gradients.iter().map(|gradient| device.download(gradient).unwrap()).collect())
    })
}

fn objective(name: &str, logdet: f64) -> Objective {
    let options = Options::new().with("objective", name).unwrap().with("logdet", logdet).unwrap();
    Objective::new(Kernel::gaussian(0.4).unwrap(), options.settings(Call::FitEncoder).unwrap()).unwrap()
}

#[test]
fn weight_gradients_match_finite_differences() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    // Bags that were alike would leave the log-determinant to the last bits of G.
    let inputs = Array2::from_shape_fn((300, 3), |(row, column)| {
        let own_feature = (OFFSETS[column]..OFFSETS[column + 1]).contains(&row);
        4.0 * random.random::<f32>() - 2.0 + if own_feature { 6.0 } else { 0.0 }
    });
    for (widths, objective) in [
        (&[3, 6, 4][..], objective("mdke", 0.0)),
        (&[3, 5, 4, 3], objective("mdke", 0.05)),
        (&[3, 4], objective("variance", 0.0)),
    ] {
        let layers = initial_layers(widths, &mut random).unwrap();
        let (loss, gradients) = analytic(&objective, &layers, &inputs);
        let moved = |layer: usize, index, by: f64| {
            let mut layers: Vec<Array2<f64>> = layers.iter().map(|layer| layer.mapv(f64::from)).collect();
            layers[layer][index] += by;
            naive_loss(&objective, &layers, &inputs.mapv(f64::from))
        };
        assert!((loss - moved(0, (0, 0), 0.0)).abs() < 1e-5);
        for (layer, gradient) in gradients.iter().enumerate() {
            let largest = gradient.fold(0.0, |largest: f64, value| largest.max(value.abs().into()));
            for (index, &found) in gradient.indexed_iter() {
                let expected = (moved(layer, index, 1e-6) - moved(layer, index, -1e-6)) / 2e-6;
                assert!(
                    (f64::from(found) - expected).abs() < 1e-4 * largest,
                    "{widths:?}, layer {layer}: {found} for {expected}"
                );
            }
        }
    }
}

#[test]
fn a_zero_vector_reaches_the_sphere_with_finite_gradients() {
    let inputs = Array2::from_shape_fn((300, 2), |(row, column)| (row % 5 * (column + 1)) as f32);
    let (loss, gradients) =
        analytic(&objective("mdke", 0.01), &[ndarray::array![[1.0, -2.0], [0.5, 1.0], [0.0, 0.0]]], &inputs);
    assert!(loss.is_finite() && gradients[0].iter().all(|value| value.is_finite()));
}
