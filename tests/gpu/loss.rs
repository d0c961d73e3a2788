//! The loss and the table's steps on the GPU, against the CPU's.

use distkern::ndarray::Array2;
use distkern::{Counts, ItemSpace, Kernel};

use crate::common::{Random, gap, largest};
use crate::{open, options, trained};

/// More bags than a warp has lanes, so that each lane sums several.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn every_outer_kernel_gives_the_cpus_loss_and_gradient() {
    let (gpu, cpu, inner) = (open("cuda"), open("cpu"), Kernel::gaussian(1.0).unwrap());
    let bags = Random::new(51).cloud(&[2; 37], 6).bags(&cpu);
    for outer in [
        "gaussian(0.5)",
        "laplacian(0.5)",
        "cauchy(0.5)",
        "student(bandwidth=0.5)",
        "student(bandwidth=0.5, power=1.5)",
        "inverse_multiquadric(0.5)",
        "matern32(0.5)",
        "matern52(0.5)",
        "polynomial(degree=3)",
        "exponential(rate=2)",
        "binomial(rate=0.5, power=2)",
        "0.3*linear + 2*gaussian(0.4) + exponential(rate=1) + 0.5*cauchy(1)",
    ] {
        let kernel: Kernel = outer.parse().unwrap();
        for (objective, logdet) in [("mdke", 0.0), ("mdke", 0.05), ("variance", 0.0)] {
            let options = options!(objective = objective, logdet = logdet, precision = "double");
            let [found, expected] = [&gpu, &cpu]
                .map(|context| context.entropy_loss(&inner, &kernel, &bags, true, &options).unwrap().value);
            let case = format!("{outer}, {objective}, logdet {logdet}");
            assert!((found.loss - expected.loss).abs() < 1e-11, "{case}");
            let (found, expected) = (found.gradient.unwrap(), expected.gradient.unwrap());
            assert!(gap(&found, &expected) < 1e-10 * largest(expected.view()), "{case}");
        }
    }
}

#[test]
#[ignore = "needs a GPU or the emulator"]
fn a_table_follows_the_cpu() {
    let (gpu, cpu, mut random) = (open("cuda"), open("cpu"), Random::new(52));
    // Under emulation, both the items and the bags span several blocks.
    let counts = Array2::from_shape_fn((150, 170), |(bag, item)| {
        f64::from(item == bag || random.uniform() < 0.05) * random.whole(1..5) as f64
    });
    let bags = cpu.count_bags(Counts::Dense((&counts).into()), ItemSpace::Identity, &options!()).unwrap();
    let five_terms = "gaussian(1) + 0.5*cauchy(2) + 3*matern32(1) + gaussian(0.5) + 0.2*matern52(1)";
    for options in [
        options!(outputs = 5),
        options!(batch_points = 4, batch_bags = 150, outputs = 40),
        options!(batch_points = 3, batch_bags = 150, outputs = 3, kernel = five_terms, logdet = 0),
        options!(batch_bags = 7, outputs = 4, kernel = "matern32 + linear", objective = "variance"),
    ] {
        let options = options.with("steps", 3).unwrap();
        let [(found_losses, found), (losses, table)] =
            trained(&gpu, &cpu, &bags, &options, None).map(|encoder| {
                (
                    encoder.describe().numbers("loss").unwrap().to_vec(),
                    encoder.items().unwrap().to_points().unwrap(),
                )
            });
        let close = found_losses.iter().zip(&losses).all(|(found, loss)| (found - loss).abs() < 1e-4);
        assert!(close, "{found_losses:?} for {losses:?}");
        // A step moves a value by up to 0.02.
        assert!(gap(&found, &table) < 1e-3, "{} after {losses:?}", gap(&found, &table));
    }
}
