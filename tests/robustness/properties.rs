//! What holds for any bags and any kernel, on seeded random cases. A failure names its seed.

use distkern::ndarray::{Array2, Axis};
use distkern::{Context, Kernel, Labels, Options};

use crate::common::{Cloud, Random, backends, context, gap, largest};
use crate::options;
use crate::scripts::pick;

/// The numerical contract of each precision. Two results that meet it differ by at most twice as much.
const PRECISIONS: [(&str, f64); 3] = [("auto", 2e-6), ("double", 1e-12), ("fast", 1e-3)];
const RADIAL: [&str; 8] = [
    "gaussian(#)",
    "laplacian(#)",
    "cauchy(#)",
    "student(#, 1.5)",
    "inverse_multiquadric(#)",
    "matern32(#)",
    "matern52(#)",
    "gaussian(#) + 0.3*matern32(1)",
];
const OF_INNER_PRODUCTS: [&str; 3] = ["linear", "polynomial(3, #)", "exponential(0.01)"];

struct Case {
    seed: u64,
    random: Random,
    cloud: Cloud,
    kernel: Kernel,
    options: Options,
    tolerance: f64,
}

/// Ragged bags, half of them weighted. Coordinates are multiples of 1/1024, so that shifting them is exact.
fn cases(count: u64, kernels: &[&str]) -> impl Iterator<Item = Case> {
    (0..count).map(|seed| {
        let mut random = Random::new(seed);
        let sizes: Vec<usize> =
            (0..random.whole(1..12)).map(|_| (4.5 * random.uniform()).exp() as usize).collect();
        let dim = *pick(&mut random, &[1, 2, 3, 8, 17, 40]);
        let mut cloud = random
            .cloud(&sizes, dim)
            .map(|bag, _, _, value| (1024.0 * value).round() / 1024.0 + (bag % 3) as f64);
        cloud.weights =
            (seed % 2 == 0).then(|| cloud.points.rows().into_iter().map(|_| random.normal().exp()).collect());
        let bandwidth = (dim as f64).sqrt() * random.normal().exp();
        let kernel = pick(&mut random, kernels).replace('#', &bandwidth.to_string()).parse().unwrap();
        let (precision, error) = *pick(&mut random, &PRECISIONS);
        Case { seed, random, cloud, kernel, options: options!(precision = precision), tolerance: 2.0 * error }
    })
}

fn any_kernel() -> Vec<&'static str> {
    [&RADIAL[..], &OF_INNER_PRODUCTS].concat()
}

impl Case {
    fn gram(&self, context: &Context, cloud: &Cloud) -> Array2<f64> {
        context.gram(&self.kernel, &cloud.bags(context), None, &self.options).unwrap().value
    }

    /// What errors are relative to: no Σ w w |k| exceeds it.
    fn scale(&self, context: &Context, gram: &Array2<f64>) -> f64 {
        if self.kernel.describe().numbers("bandwidth").is_some_and(|bandwidths| !bandwidths.is_empty()) {
            return largest(gram.view());
        }
        let magnitudes = Cloud { points: self.cloud.points.abs(), ..self.cloud.clone() };
        largest(self.gram(context, &magnitudes).view())
    }
}

fn permutation(random: &mut Random, items: std::ops::Range<usize>) -> Vec<usize> {
    let mut order: Vec<usize> = items.collect();
    (1..order.len()).for_each(|index| order.swap(index, random.whole(0..index + 1)));
    order
}

/// The bags in a random order, which is returned too, each with its points in a random order.
fn shuffled(cloud: &Cloud, random: &mut Random) -> (Cloud, Vec<usize>) {
    let bags = permutation(random, 0..cloud.len());
    let rows: Vec<usize> = bags.iter().flat_map(|&bag| permutation(random, cloud.rows(bag))).collect();
    let sizes: Vec<usize> = bags.iter().map(|&bag| cloud.rows(bag).len()).collect();
    let weights = cloud.weights.as_ref().map(|weights| rows.iter().map(|&row| weights[row]).collect());
    (Cloud { weights, ..Cloud::new(cloud.points.select(Axis(0), &rows), &sizes) }, bags)
}

fn translated(cloud: &Cloud, random: &mut Random) -> Cloud {
    let reach = *pick(random, &[3.0, 1e3, 1e6]);
    let shift = random.matrix(1, cloud.points.ncols()).mapv(|value| (reach * value).round());
    Cloud { points: &cloud.points + &shift, ..cloud.clone() }
}

#[test]
fn the_order_of_points_and_bags_only_permutes_a_gram() {
    let context = context();
    for mut case in cases(300, &any_kernel()) {
        let (gram, (cloud, order)) =
            (case.gram(&context, &case.cloud), shuffled(&case.cloud, &mut case.random));
        let expected = gram.select(Axis(0), &order).select(Axis(1), &order);
        let allowed = case.tolerance * case.scale(&context, &gram);
        assert!(gap(&case.gram(&context, &cloud), &expected) <= allowed, "seed {}", case.seed);
    }
}

#[test]
fn translation_leaves_a_radial_gram() {
    let context = context();
    for mut case in cases(300, &RADIAL) {
        let (gram, cloud) = (case.gram(&context, &case.cloud), translated(&case.cloud, &mut case.random));
        let allowed = case.tolerance * largest(gram.view());
        assert!(gap(&case.gram(&context, &cloud), &gram) <= allowed, "seed {}", case.seed);
    }
}

/// Whether the Cholesky factorisation of matrix + shift · I exists.
fn is_definite(mut matrix: Array2<f64>, shift: f64) -> bool {
    (0..matrix.nrows()).all(|index| {
        let (pivot, row) = (matrix[(index, index)] + shift, matrix.row(index).to_owned());
        for below in index + 1..matrix.nrows() {
            matrix.row_mut(below).scaled_add(-row[below] / pivot, &row);
        }
        pivot > 0.0
    })
}

#[test]
fn a_gram_is_symmetric_and_positive_semi_definite() {
    assert!(!is_definite(distkern::ndarray::array![[1.0, 1.01], [1.01, 1.0]], 0.005));
    let context = context();
    for case in cases(300, &any_kernel()) {
        // Repeated bags make it singular, which leaves no room for error.
        let (bags, count) = (case.cloud.bags(&context), case.cloud.len());
        let bags = context.subset(&bags, &(0..count + 2).map(|bag| bag % count).collect::<Vec<_>>()).unwrap();
        let gram = context.gram(&case.kernel, &bags, None, &case.options).unwrap().value;
        let shift = bags.len() as f64 * case.tolerance / 2.0 * case.scale(&context, &gram);
        assert!(gram == gram.t() && is_definite(gram, shift), "seed {}", case.seed);
    }
}

#[test]
fn back_ends_agree_on_grams_and_gradients() {
    let (reference, backends) = (Context::new(&options!(instruction_set = "portable")).unwrap(), backends());
    for mut case in cases(150, &any_kernel()) {
        let upstream = case.random.matrix(case.cloud.len(), case.cloud.len());
        let gradient = |context: &Context| {
            let bags = case.cloud.bags(context);
            context.gram_backward(&case.kernel, &bags, None, upstream.view(), &case.options).unwrap().value.a
        };
        let (gram, slopes) = (case.gram(&reference, &case.cloud), gradient(&reference));
        let allowed = case.tolerance * case.scale(&reference, &gram);
        for (name, context) in &backends {
            assert!(gap(&case.gram(context, &case.cloud), &gram) <= allowed, "{name}, seed {}", case.seed);
            let allowed = 50.0 * case.tolerance * largest(slopes.view());
            assert!(gap(&gradient(context), &slopes) <= allowed, "{name}, seed {}", case.seed);
        }
    }
}

#[test]
fn order_and_translation_leave_the_other_distances() {
    let (context, exact) = (context(), options!(precision = "double", squared = true));
    for mut case in cases(60, &RADIAL).filter(|case| case.cloud.points.ncols() <= 8) {
        let (cloud, order) = shuffled(&case.cloud, &mut case.random);
        let cloud = translated(&cloud, &mut case.random);
        for method in ["sliced_wasserstein1", "sliced_wasserstein2", "density", "hausdorff"] {
            let distances = |cloud: &Cloud| {
                let bags = cloud.bags(&context);
                let comparison = context.fit_comparison(&bags, method, &Options::new())?;
                context.compare(&comparison, &bags, None, &exact)
            };
            let Ok(expected) = distances(&case.cloud) else { continue };
            let expected = expected.select(Axis(0), &order).select(Axis(1), &order);
            let allowed = 1e-7 * largest(expected.view());
            assert!(gap(&distances(&cloud).unwrap(), &expected) <= allowed, "{method}, seed {}", case.seed);
        }
    }
}

#[test]
fn order_and_translation_leave_the_default_regression() {
    let context = context();
    for mut case in cases(40, &RADIAL).filter(|case| case.cloud.len() > 3) {
        let outcomes = case.random.matrix(case.cloud.len(), 1) * 0.2
            + Array2::from_shape_fn((case.cloud.len(), 1), |(bag, _)| (bag % 3) as f64);
        let fitted = |cloud: &Cloud, outcomes: &Array2<f64>| {
            let bags = cloud.bags(&context);
            let model = context.fit_model(&bags, &Labels::matrix(outcomes.view()), None, &Options::new());
            context.predict(&model.unwrap(), &bags, &Options::new()).unwrap()
        };
        let (cloud, order) = shuffled(&case.cloud, &mut case.random);
        let moved = fitted(&translated(&cloud, &mut case.random), &outcomes.select(Axis(0), &order));
        let difference = gap(&moved, &fitted(&case.cloud, &outcomes).select(Axis(0), &order));
        assert!(difference <= 0.01, "seed {}: {difference}", case.seed);
    }
}
