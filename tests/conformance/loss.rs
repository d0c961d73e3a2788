//! The objectives: their values against the formulas, and their gradients against finite differences.

use distkern::ndarray::{Array2, Axis, concatenate};
use distkern::{Kernel, Options};

use crate::common::{Cloud, Random, backends, context, gap, largest};
use crate::contract::{BOUNDS, GRADIENT_ALLOWANCE};
use crate::{options, reference};

const INNER: f64 = 1.3;
const OUTER: f64 = 0.6;

fn kernels() -> [Kernel; 2] {
    [INNER, OUTER].map(|bandwidth| Kernel::gaussian(bandwidth).unwrap())
}

fn log_determinant(mut matrix: Array2<f64>) -> f64 {
    for pivot in 0..matrix.nrows() {
        let row = matrix.row(pivot).to_owned();
        for below in pivot + 1..matrix.nrows() {
            let factor = matrix[(below, pivot)] / row[pivot];
            matrix.row_mut(below).scaled_add(-factor, &row);
        }
    }
    matrix.diag().mapv(f64::ln).sum()
}

fn naive_loss(cloud: &Cloud, objective: &str, logdet: f64) -> f64 {
    let (gram, bags) = (reference::gram(INNER, cloud, cloud), cloud.len() as f64);
    if objective == "variance" {
        return gram.mean().unwrap() - gram.diag().mean().unwrap();
    }
    let distance = |i, j| gram[(i, i)] + gram[(j, j)] - 2.0 * gram[(i, j)];
    let density =
        Array2::from_shape_fn(gram.dim(), |(i, j)| (-distance(i, j) / (2.0 * OUTER * OUTER)).exp() / bags);
    (&density * &density).sum().ln()
        - logdet * log_determinant(&density + &(Array2::<f64>::eye(cloud.len()) * 1e-9))
}

#[test]
fn losses_and_gradients_match_the_formulas() {
    let mut random = Random::new(31);
    let mut cloud = random.cloud(&[1, 4, 9, 6], 3);
    cloud.weights = Some((0..20).map(|_| 0.2 + random.uniform()).collect());
    let [inner, outer] = kernels();
    for (objective, logdet) in [("mdke", 0.0), ("mdke", 0.05), ("variance", 0.0)] {
        let moved = |index, by: f64| {
            naive_loss(
                &cloud
                    .clone()
                    .map(|_, row, column, value| value + if (row, column) == index { by } else { 0.0 }),
                objective,
                logdet,
            )
        };
        let differences = Array2::from_shape_fn(cloud.points.dim(), |index| {
            (moved(index, 1e-5) - moved(index, -1e-5)) / 2e-5
        });
        for (name, context) in backends() {
            for (precision, bound) in BOUNDS {
                let options = options!(objective = objective, logdet = logdet, precision = precision);
                let found = context
                    .entropy_loss(&inner, &outer, &cloud.bags(&context), true, &options)
                    .unwrap()
                    .value;
                let case = format!("{name}, {precision}, {objective}, logdet {logdet}");
                assert!((found.loss - naive_loss(&cloud, objective, logdet)).abs() < 10.0 * bound, "{case}");
                // The finite differences are themselves good to about 1e-8.
                let allowed = (GRADIENT_ALLOWANCE * bound).max(1e-7) * largest(differences.view());
                assert!(gap(&found.gradient.unwrap(), &differences) < allowed, "{case}");
            }
        }
    }
}

/// In f32 the Gram's pass keeps pulls for large bags and values for small ones; f64 takes two passes.
/// With one feature the bags' kernel matrix is nearly singular.
#[test]
fn kept_passes_and_a_nearly_singular_log_determinant_meet_the_contract() {
    let (mut random, [inner, outer]) = (Random::new(35), kernels());
    let ragged = [1, 63, 300, 129, 64, 200];
    let small: Vec<usize> = (0..24).map(|bag| 2 + bag * 7 % 37).collect();
    for (sizes, dim, logdet, farthest) in [
        (&ragged[..], 10, 0.0, 1.0),
        (&ragged, 3, 0.01, 4.0),
        (&ragged, 37, 0.0, 1.0),
        (&small, 16, 0.01, 4.0),
        (&small, 37, 0.0, 1.0),
        (&[64; 16], 1, 0.01, 1.0),
    ] {
        let stretch = |row: usize| [1.0, farthest][usize::from(row % 50 == 7)] / (dim as f64).sqrt();
        let mut cloud =
            random.cloud(sizes, dim).map(|bag, row, _, value| (value + 0.1 * bag as f64) * stretch(row));
        cloud.weights =
            (farthest > 1.0).then(|| (0..cloud.points.nrows()).map(|row| ((row + 1) % 4) as f64).collect());
        for (name, context) in backends() {
            let [narrow, wide] = ["auto", "double"].map(|precision| {
                let options = options!(logdet = logdet, precision = precision);
                context.entropy_loss(&inner, &outer, &cloud.bags(&context), true, &options).unwrap().value
            });
            assert!((narrow.loss - wide.loss).abs() < 2e-5, "{name}, {dim}");
            let (found, exact) = (narrow.gradient.unwrap(), wide.gradient.unwrap());
            assert!(gap(&found, &exact) < 1e-4 * largest(exact.view()), "{name}, {dim}");
        }
    }
}

#[test]
fn variance_is_half_the_mean_distance_and_bounds_the_entropy() {
    let (context, [inner, outer]) = (context(), kernels());
    let bags = Random::new(32).cloud(&[5, 12, 30, 2, 8], 4).bags(&context);
    let found =
        context.entropy_loss(&inner, &outer, &bags, false, &options!(objective = "variance")).unwrap();
    let distances = context.distances(&inner, &bags, None, &options!(squared = true)).unwrap().value;
    let (variance, entropy) = (-found.value.loss, found.report.numbers("entropy").unwrap()[0]);
    assert!((variance - distances.mean().unwrap() / 2.0).abs() < 1e-6);
    assert!(0.0 < entropy && entropy <= 2.0 * variance / (OUTER * OUTER));
    assert!(found.value.gradient.is_none());
}

#[test]
fn duplicate_bags_leave_the_log_determinant_tame() {
    let mut random = Random::new(33);
    let (twin, others) = (random.matrix(37, 3), random.matrix(50, 3));
    let cloud = Cloud::new(concatenate![Axis(0), twin, others, twin], &[37, 20, 30, 37]);
    let [inner, outer] = kernels();
    for (name, context) in backends() {
        let bags = cloud.bags(&context);
        let found =
            |options: Options| context.entropy_loss(&inner, &outer, &bags, true, &options).unwrap().value;
        let (plain, regularised) = (found(options!()), found(options!(logdet = 0.01)));
        assert!(regularised.loss.is_finite());
        assert!(
            largest(regularised.gradient.unwrap().view()) < 10.0 * largest(plain.gradient.unwrap().view()),
            "{name}"
        );
    }
}

#[test]
fn training_raises_the_entropy_and_encodes_to_the_sphere() {
    let context = context();
    let bags = Random::new(34)
        .cloud(&[30; 6], 4)
        .map(|bag, _, column, value| value * if column == bag % 4 { 0.2 } else { 1.0 })
        .bags(&context);
    let encoder = context
        .fit_encoder(
            &bags,
            &options!(steps = 30, hidden = vec![12.0, 7.0], outputs = 3, learning_rate = 0.01),
        )
        .unwrap();
    let report = encoder.describe();
    let (loss, entropy) = (report.numbers("loss").unwrap(), report.numbers("entropy").unwrap());
    assert!(loss.len() == 30 && loss[29] < loss[0] - 0.2 && entropy[29] > entropy[0] + 0.2, "{loss:?}");
    let encoded = context.encode(&encoder, &bags, &Options::new()).unwrap().to_points().unwrap();
    assert!(
        encoded.dim() == (180, 3) && encoded.rows().into_iter().all(|row| (row.dot(&row) - 1.0).abs() < 1e-6)
    );
}
