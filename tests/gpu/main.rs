//! What the conformance suite is too small to reach on a GPU: the edges of its own arithmetic, passes of
//! many blocks, and whole training runs. `make test-cuda` runs the ignored tests under emulation.

#[path = "../common/mod.rs"]
mod common;
mod loss;

use common::{Cloud, Random, gap, largest};
use distkern::ndarray::{Array2, Axis, concatenate, s};
use distkern::{Context, ErrorKind, Kernel, Options};

const BOUNDS: [(&str, f64); 3] = [("auto", 2e-6), ("double", 1e-12), ("fast", 1e-3)];
/// The length that the engine's coordinates give to one bandwidth.
const SCALE: f64 = 1.201_122_408_786_449_8;

fn open(device: &str) -> Context {
    Context::new(&options!(device = device)).unwrap()
}

/// Encoders from the GPU and from the CPU. By default only the GPU sums the kernel itself, so the CPU is told to.
fn trained(
    gpu: &Context,
    cpu: &Context,
    bags: &distkern::Bags,
    options: &Options,
    precision: Option<&str>,
) -> [distkern::Encoder; 2] {
    let with = |precision| options.clone().with("precision", precision).unwrap();
    [(gpu, precision.map_or(options.clone(), with)), (cpu, with(precision.unwrap_or("auto")))]
        .map(|(context, options)| context.fit_encoder(bags, &options).unwrap())
}

fn text(context: &Context, name: &str) -> String {
    context.describe().texts(name).unwrap()[0].clone()
}

/// Holds the GPU's Grams to the contract, against the CPU's in f64.
#[track_caller]
fn check_grams(gpu: &Context, bandwidths: &[f64], a: &Cloud, b: Option<&Cloud>) {
    let kernels: Vec<Kernel> =
        bandwidths.iter().map(|&bandwidth| Kernel::gaussian(bandwidth).unwrap()).collect();
    let (cpu, double) = (open("cpu"), options!(precision = "double"));
    let (a, b) = (a.bags(&cpu), b.map(|b| b.bags(&cpu)));
    let exact = cpu.grams(&kernels, &a, b.as_ref(), &double).unwrap().value;
    let own = |kernel, bags| cpu.self_terms(kernel, bags, &double).unwrap().value;
    let terms = own(&kernels[0], &a);
    for (precision, bound) in BOUNDS {
        let (options, case) = (options!(precision = precision), format!("{precision}, dim {}", a.dim()));
        let found = gpu.grams(&kernels, &a, b.as_ref(), &options).unwrap().value;
        for ((found, exact), kernel) in found.iter().zip(&exact).zip(&kernels) {
            let scale = std::iter::once(&a).chain(&b).flat_map(|bags| own(kernel, bags)).fold(0.0, f64::max);
            let error = gap(found, exact) / scale;
            assert!(error <= bound, "G is off by {error:e} ({case}, {kernel:?})");
        }
        let (found, scale) = (
            gpu.self_terms(&kernels[0], &a, &options).unwrap().value,
            terms.iter().fold(0.0, |a, &b| b.max(a)),
        );
        assert!(
            found.iter().zip(&terms).all(|(found, exact)| (found - exact).abs() <= bound * scale),
            "{case}"
        );
    }
}

#[track_caller]
fn check_gradients(gpu: &Context, bandwidth: f64, a: &Cloud, b: Option<&Cloud>) {
    check_gradients_of(gpu, &Kernel::gaussian(bandwidth).unwrap(), a, b);
}

#[track_caller]
fn check_gradients_of(gpu: &Context, kernel: &Kernel, a: &Cloud, b: Option<&Cloud>) {
    let cpu = open("cpu");
    let upstream = Random::new(1).matrix(a.len(), b.unwrap_or(a).len());
    let (a, b) = (a.bags(&cpu), b.map(|b| b.bags(&cpu)));
    let gradients = |context: &Context, precision: &str| -> Vec<Array2<f64>> {
        let options = options!(precision = precision);
        let found = context.gram_backward(kernel, &a, b.as_ref(), upstream.view(), &options).unwrap().value;
        std::iter::once(found.a).chain(found.b).collect()
    };
    let exact = gradients(&cpu, "double");
    for (precision, bound) in BOUNDS {
        for (found, exact) in gradients(gpu, precision).iter().zip(&exact) {
            let error = gap(found, exact) / largest(exact.view());
            assert!(error <= 50.0 * bound, "the gradient is off by {error:e} ({precision}, dim {})", a.dim());
        }
    }
}

#[test]
fn cuda_is_used_or_refused_and_never_chosen_unasked() {
    match Context::new(&options!(device = "cuda")) {
        Ok(context) => assert_eq!(text(&context, "device"), "cuda"),
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Device);
            assert!(["driver", "GPU"].iter().any(|cause| error.to_string().contains(cause)), "{error}");
        }
    }
    assert_eq!(text(&open("auto"), "device"), "cpu");
}

/// Equal coordinates make rounding errors add up, and single points keep them from averaging out.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn close_pairs_at_the_edges_of_each_reach() {
    let (gpu, mut random) = (open("cuda"), Random::new(41));
    for dim in [1, 2, 3, 16, 17, 32, 33, 64, 65, 128, 129, 1024, 2100] {
        let mut centres = Array2::zeros((64, dim));
        for (index, mut centre) in centres.rows_mut().into_iter().enumerate() {
            let squared_radius = [3.9, 160.0, 160.0, 800.0][index / 2 % 4] * (1.0 - 0.3 * random.uniform());
            centre.fill((squared_radius / dim as f64).sqrt() / SCALE * [1.0, -1.0][index % 2]);
        }
        let neighbours = centres.mapv(|value: f64| value - value.signum() / (dim as f64).sqrt());
        // Points at the origin keep the centre there.
        let cloud =
            Cloud::new(concatenate![Axis(0), centres, neighbours, Array2::zeros((32, dim))], &[1; 160]);
        check_grams(&gpu, &[1.0], &cloud, None);
        check_grams(&gpu, &[1.0, 4.0], &cloud, None);
        if dim < 1000 {
            check_gradients(&gpu, 1.0, &cloud, None);
        }
    }
}

/// Bags that begin anywhere within a tile, under sums of kernels, with weights of all sizes.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn ragged_bags_at_every_width() {
    let (gpu, mut random) = (open("cuda"), Random::new(47));
    for dim in [10, 32, 50, 100, 150] {
        let weights = (0..200).map(|row| 10.0_f64.powi(-(row % 9)) * f64::from(row % 31 != 30)).collect();
        let cloud = Cloud { weights: Some(weights), ..random.cloud(&[3, 61, 1, 75, 7, 53], dim) };
        let bandwidth = 0.4 * (dim as f64).sqrt();
        check_grams(&gpu, &[bandwidth, 3.0 * bandwidth], &cloud, None);
        let sum = format!("gaussian({bandwidth}) + 3*cauchy({bandwidth}) + 0.2*matern32(9)");
        check_gradients_of(&gpu, &sum.parse().unwrap(), &cloud, None);
        check_gradients(&gpu, bandwidth, &cloud, Some(&random.cloud(&[20, 9], dim)));
    }
}

/// The tensor cores sum t y and t x apart, which cancel in a tight cluster far from the centre. And f16 holds
/// neither tiny kernel values nor tiny coordinates unless they are scaled.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn gradients_that_the_tensor_cores_could_lose() {
    let (gpu, mut random) = (open("cuda"), Random::new(48));
    for spread in [0.3, 0.1, 0.03, 0.01, 0.003, 1e-4] {
        for (size, radius) in [(1, 10.0), (20, 3.0), (90, 10.0)] {
            let place = |bag: usize, _, column, value| {
                spread * value + radius * f64::from(column == 0) * (bag % 3) as f64 - radius
            };
            check_gradients(&gpu, 1.0, &random.cloud(&[size; 3], 4).map(place), None);
        }
    }
    let cloud = random.cloud(&[30, 9], 2).map(|_, _, _, value| 0.1 * value);
    for apart in [3.0, 4.0, 5.0, 6.0, 7.0, 8.0] {
        let moved = random.cloud(&[5, 20], 2).map(|_, _, column, value| 0.1 * value + apart * column as f64);
        check_gradients(&gpu, 1.0, &moved, Some(&cloud));
    }
    for bandwidth in [10.0, 1e3, 1e5, 1e8] {
        check_gradients(&gpu, bandwidth, &cloud, None);
    }
}

#[test]
#[ignore = "needs a GPU or the emulator"]
fn more_kernels_than_one_launch_takes() {
    let cloud = Random::new(42).cloud(&[3, 70, 1, 20], 40);
    check_grams(&open("cuda"), &[9.0, 4.0, 5.0, 60.0, 7.0, 4.5], &cloud, None);
}

/// The longest f32 sums, with terms that all round the same way.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn long_sums_of_equal_terms() {
    let gpu = open("cuda");
    let size = if text(&gpu, "gpu") == "emulator" { 1021 } else { 40_021 };
    let cloud = Random::new(43).cloud(&[size, size], 1).map(|bag, _, _, _| 0.3 * bag as f64);
    check_grams(&gpu, &[1.0], &cloud, None);
}

#[test]
#[ignore = "needs a GPU or the emulator"]
fn passes_of_many_blocks() {
    let (gpu, mut random) = (open("cuda"), Random::new(44));
    let (large, tiny) = if text(&gpu, "gpu") == "emulator" { (1100, 150) } else { (150_000, 2500) };
    let sizes: Vec<usize> = (0..tiny).map(|bag| if bag == 70 { large } else { random.whole(1..6) }).collect();
    let spread = |_, row: usize, _, value: f64| value * [40.0, 8.0].get(row % 16).unwrap_or(&1.0);
    let (a, b) = (random.cloud(&sizes, 3).map(spread), random.cloud(&[large / 8, 77], 3).map(spread));
    for (a, b) in [(&a, None), (&a, Some(&b)), (&b, Some(&a))] {
        check_grams(&gpu, &[1.0], a, b);
        check_gradients(&gpu, 1.0, a, b);
    }
}

/// Both back ends draw the same weights and batches, so their losses and encodings stay together.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn training_follows_the_cpu() {
    let (gpu, cpu, mut random) = (open("cuda"), open("cpu"), Random::new(45));
    let plain = random
        .cloud(&[90, 5, 1, 130, 64], 19)
        .map(|bag, _, column, value| value + ((bag + column) % 3) as f64);
    let weighted = Cloud { weights: Some((0..290).map(|row| (row % 4) as f64).collect()), ..plain.clone() };
    for (cloud, options, precision, allowed) in [
        (&plain, options!(), None, 1e-4),
        (&weighted, options!(hidden = vec![70.0, 33.0], outputs = 40), None, 1e-4),
        (&plain, options!(bandwidth = 0.15, outputs = 2), None, 1e-4),
        (&weighted, options!(bandwidth = 0.03, outputs = 2), None, 1e-3),
        (&plain, options!(hidden = Vec::<f64>::new()), Some("double"), 1e-4),
        (&plain, options!(), Some("fast"), 1e-2),
    ] {
        let (bags, options) =
            (cloud.bags(&cpu), options.with("steps", 3).unwrap().with("batch_points", 100).unwrap());
        let [found, expected] = trained(&gpu, &cpu, &bags, &options, precision);
        let [found_losses, losses] =
            [&found, &expected].map(|encoder| encoder.describe().numbers("loss").unwrap().to_vec());
        let close = found_losses.iter().zip(&losses).all(|(found, loss)| (found - loss).abs() < allowed);
        assert!(close && losses[2] != losses[0], "{found_losses:?} for {losses:?}");
        let encode = |context: &Context, encoder| {
            context.encode(encoder, &bags, &Options::new()).unwrap().to_points().unwrap()
        };
        assert!(gap(&encode(&gpu, &expected), &encode(&cpu, &expected)) < 1e-4);
        assert!(gap(&encode(&cpu, &found), &encode(&cpu, &expected)) < 10.0 * allowed);
    }
}

#[test]
#[ignore = "needs a GPU or the emulator"]
fn training_that_overflows_says_so() {
    let gpu = open("cuda");
    let bags = Random::new(46).cloud(&[20, 20], 8).map(|_, _, _, value| 3e38 * value.signum()).bags(&gpu);
    let fit = gpu.fit_encoder(&bags, &options!(transform = "none", steps = 2));
    common::assert_refused(fit, ErrorKind::Numerical, &["not finite"]);
}

/// A context keeps landmarks on the device, and must not take one set for another.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn kept_landmarks_serve_only_their_own_calls() {
    let (gpu, cpu, mut random) = (open("cuda"), open("cpu"), Random::new(49));
    let (kernel, bags) = (Kernel::gaussian(1.0).unwrap(), random.cloud(&[40, 3, 70], 2).bags(&cpu));
    let mut fit =
        || cpu.fit_landmarks(&kernel, &random.cloud(&[99], 2).bags(&cpu), &options!(landmarks = 8)).unwrap();
    let lasting = fit();
    for (precision, bound) in [("auto", 1e-4), ("auto", 1e-4), ("double", 1e-10)] {
        for landmarks in [&lasting, &fit()] {
            let options = options!(precision = precision);
            let [found, expected] =
                [&gpu, &cpu].map(|context| context.embed(landmarks, &bags, &options).unwrap().value);
            assert!(gap(&found, &expected) < bound, "{precision}: {:e}", gap(&found, &expected));
        }
    }
}

/// The largest coordinates round the most, and have the fewest others to average with.
#[test]
#[ignore = "needs a GPU or the emulator"]
fn close_pairs_that_are_far_out_in_few_features() {
    let (gpu, mut random) = (open("cuda"), Random::new(50));
    for (dim, used, size) in
        [(1, 1, 12.6), (2, 2, 8.9), (128, 2, 8.9), (128, 2, 7.99), (128, 3, 7.3), (10, 10, 4.0)]
    {
        let mut points = Array2::zeros((400, dim));
        for pair in 0..150 {
            let (place, apart) = (
                size * (1.0 - 0.02 * random.uniform()) * [1.0, -1.0][pair % 2],
                1.2 / f64::sqrt(used as f64),
            );
            points.slice_mut(s![2 * pair, ..used]).fill(place / SCALE);
            points
                .slice_mut(s![2 * pair + 1, ..used])
                .fill((place - apart * place.signum() * (0.8 + 0.2 * random.uniform())) / SCALE);
        }
        let kernel: Kernel =
            ["gaussian(1)", "0.99*gaussian(1) + 0.01*gaussian(4)"][used % 2].parse().unwrap();
        let (cpu, bags) = (open("cpu"), Cloud::new(points, &[1; 400]).bags(&gpu));
        let exact = cpu.gram(&kernel, &bags, None, &options!(precision = "double")).unwrap().value;
        let error = gap(&gpu.gram(&kernel, &bags, None, &options!()).unwrap().value, &exact);
        assert!(error <= 2e-6, "{error:e} with {used} of {dim} features at {size}");
    }
}
