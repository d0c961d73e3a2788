use distkern::ndarray::{Array2, Axis, s};
use distkern::{Bags, Context, ErrorKind, Kernel, Landmarks, Options, Persist};

use crate::common::{Cloud, Random, assert_refused, context, context_with_threads, gap, names};
use crate::{clustered, options, plant, relative_error, squared_distances};

fn embed(context: &Context, landmarks: &Landmarks, bags: &Bags) -> Array2<f64> {
    context.embed(landmarks, bags, &Options::new()).unwrap().value
}

fn products(embeddings: &Array2<f64>) -> Array2<f64> {
    embeddings.dot(&embeddings.t())
}

#[test]
fn inner_products_approach_the_gram_under_every_kind_of_kernel() {
    let (context, bags) = (context(), clustered(1, &[400, 300, 700, 250, 500], 3).bags(&context()));
    for kernel in ["gaussian(2)", "matern32(3) + 0.1*linear", "polynomial(degree=2)", "energy"] {
        let kernel: Kernel = kernel.parse().unwrap();
        let exact = squared_distances(&context.gram(&kernel, &bags, None, &Options::new()).unwrap().value);
        let [few, many] = [5, 300].map(|count| {
            let landmarks = context.fit_landmarks(&kernel, &bags, &options!(landmarks = count)).unwrap();
            let embeddings = embed(&context, &landmarks, &bags);
            assert_eq!(embeddings.dim(), (5, count as usize));
            relative_error(&squared_distances(&products(&embeddings)), &exact)
        });
        assert!(many < few / 5.0 && many < 0.05, "{kernel}: {few}, then {many}");
    }
}

#[test]
fn few_or_identical_points_are_their_own_landmarks() {
    let (context, kernel) = (context(), Kernel::gaussian(1.0).unwrap());
    for cloud in [Random::new(2).cloud(&[3, 1, 6], 4), Cloud::new(Array2::ones((10, 2)), &[4, 6])] {
        let bags = cloud.bags(&context);
        let landmarks = context.fit_landmarks(&kernel, &bags, &Options::new()).unwrap();
        assert_eq!(landmarks.width(), 10);
        let exact = context.gram(&kernel, &bags, None, &Options::new()).unwrap().value;
        assert!(gap(&products(&embed(&context, &landmarks, &bags)), &exact) < 3e-6);
    }
}

#[test]
fn chunks_combine_by_their_weights() {
    // The bag spans several of the library's own slices, and the first of them has no weight.
    const SIZE: usize = 700_000;
    let (context, mut random) = (context(), Random::new(3));
    let mut cloud = random.cloud(&[SIZE], 2).map(|_, row, _, value| value + row as f64 / SIZE as f64);
    let weights: Vec<f64> = (0..SIZE).map(|row| if row < 250_000 { 0.0 } else { random.uniform() }).collect();
    let kernel: Kernel = "gaussian(1) + energy".parse().unwrap();
    let landmarks = context.fit_landmarks(&kernel, &cloud.bags(&context), &options!(landmarks = 20)).unwrap();
    for weights in [None, Some(weights)] {
        cloud.weights = weights;
        let whole = embed(&context, &landmarks, &cloud.bags(&context));
        let chunks = Cloud { offsets: vec![0, 300_000, 300_007, 500_000, SIZE], ..cloud.clone() };
        let total =
            |chunk| chunks.rows(chunk).map(|row| cloud.weights.as_ref().map_or(1.0, |all| all[row])).sum();
        let totals: Array2<f64> = Array2::from_shape_fn((1, 4), |(_, chunk)| total(chunk));
        let combined = totals.dot(&embed(&context, &landmarks, &chunks.bags(&context))) / totals.sum();
        assert!(gap(&combined, &whole) < 1e-5, "{}", gap(&combined, &whole));
    }
}

#[test]
fn a_population_of_one_in_a_thousand_is_covered() {
    let (context, kernel) = (context(), Kernel::gaussian(1.2).unwrap());
    let mut cloud = Random::new(4).cloud(&[20_000; 10], 12);
    (0..5).for_each(|bag| plant(&mut cloud, bag, 20));
    let rare = Cloud::new(cloud.points.slice(s![..20, ..]).to_owned(), &[20]).bags(&context);
    let exact = context.gram(&kernel, &rare, None, &Options::new()).unwrap().value[(0, 0)];
    for seed in 0..3 {
        let landmarks =
            context.fit_landmarks(&kernel, &cloud.bags(&context), &options!(seed = seed)).unwrap();
        let share = embed(&context, &landmarks, &rare).pow2().sum() / exact;
        assert!(share > 0.7, "seed {seed} explains {share} of the rare population");
    }
}

#[test]
fn saving_threads_and_the_order_of_features_change_nothing() {
    let (context, kernel) = (context(), Kernel::gaussian(2.0).unwrap());
    let mut cloud = clustered(5, &[900; 4], 3);
    let bags = cloud.bags_with(&context, &options!(feature_names = names(&["a", "b", "c"])));
    let fit = |context: &Context| context.fit_landmarks(&kernel, &bags, &options!(landmarks = 100)).unwrap();
    let (landmarks, bytes) = (fit(&context), fit(&context).to_bytes().unwrap());
    let embeddings = embed(&context, &landmarks, &bags);
    assert_eq!(embed(&context, &Landmarks::from_bytes(&bytes).unwrap(), &bags), embeddings);
    let [one, three] = [1, 3].map(context_with_threads);
    assert_eq!(embed(&one, &fit(&one), &bags), embed(&three, &fit(&three), &bags));

    cloud.points.invert_axis(Axis(1));
    let named = |list| cloud.bags_with(&context, &options!(feature_names = names(list)));
    assert_eq!(embed(&context, &landmarks, &named(&["c", "b", "a"])), embeddings);
    assert_refused(
        context.embed(&landmarks, &named(&["c", "b", "x"]), &Options::new()),
        ErrorKind::Data,
        &["\"a\""],
    );
    assert_refused(Bags::from_bytes(&bytes), ErrorKind::Format, &["landmarks"]);
    let unfitted = context.fit_landmarks(&"gaussian".parse().unwrap(), &bags, &Options::new());
    assert_refused(unfitted, ErrorKind::Argument, &["no bandwidth"]);
}

#[test]
fn many_small_bags_whose_rows_are_ordered_are_covered() {
    // Each bag gives one candidate, and its row k lies in cluster k.
    let (context, kernel) = (context(), Kernel::gaussian(1.0).unwrap());
    let place = |(row, column): (usize, usize)| if row % 4 == column { 5.0 } else { 0.0 };
    let bags = Cloud::new(Array2::from_shape_fn((4 * 8192, 256), place), &[4; 8192]).bags(&context);
    let landmarks = context.fit_landmarks(&kernel, &bags, &options!(landmarks = 32)).unwrap();
    let clusters = Cloud::new(Array2::from_shape_fn((4, 256), place), &[1; 4]).bags(&context);
    let explained = embed(&context, &landmarks, &clusters).pow2().sum_axis(Axis(1));
    assert!(explained.iter().all(|&share| share > 0.9), "{explained}");
}

#[test]
fn a_tight_population_amid_clusters_in_many_dimensions_gets_a_landmark() {
    let context = context();
    for seed in 0..3 {
        let mut cloud = clustered(seed, &[20_000; 4], 24);
        plant(&mut cloud, 1, 300);
        let (rare, kernel) = (
            Cloud::new(cloud.points.slice(s![20_000..20_300, ..]).to_owned(), &[300]),
            Kernel::gaussian(2.0).unwrap(),
        );
        let landmarks =
            context.fit_landmarks(&kernel, &cloud.bags(&context), &options!(landmarks = 64)).unwrap();
        let rare = rare.bags(&context);
        let exact = context.gram(&kernel, &rare, None, &Options::new()).unwrap().value[(0, 0)];
        let kept = products(&embed(&context, &landmarks, &rare))[(0, 0)] / exact;
        // Landmarks that miss it keep under 1%.
        assert!(kept > 0.5, "seed {seed}: {kept}");
    }
}
