//! What must not change a result: threads, reruns, and the order of rows and columns.

use distkern::ndarray::{Axis, s};
use distkern::{Grouping, Kernel, Options, Persist};

use crate::common::{Cloud, Random, context, context_with_threads, device, gap, largest, names};
use crate::options;

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let mut random = Random::new(21);
    let sizes: Vec<usize> = (0..if device() == "cpu" { 400 } else { 40 })
        .map(|bag| if bag % 50 == 0 { 300 } else { random.whole(1..9) })
        .collect();
    let cloud =
        random.cloud(&sizes, 5).map(|_, row, _, value| if row % 7 == 0 { 30.0 * value } else { value });
    let (inner, outer) = (Kernel::gaussian(1.0).unwrap(), Kernel::gaussian(0.5).unwrap());
    let run = |threads: i32| {
        let context = context_with_threads(threads);
        let bags = cloud.bags(&context);
        let loss = context.entropy_loss(&inner, &outer, &bags, true, &options!(logdet = 0.01)).unwrap().value;
        let encoder =
            context.fit_encoder(&bags, &options!(steps = 2, batch_bags = 100, batch_points = 50)).unwrap();
        let gram = context.gram(&inner, &bags, None, &Options::new()).unwrap().value;
        (gram, loss.loss, loss.gradient, encoder.to_bytes().unwrap())
    };
    let expected = run(1);
    assert!([1, 2, 5].into_iter().all(|threads| run(threads) == expected));
}

#[test]
fn interleaved_rows_are_grouped_and_their_gradients_restored() {
    let cloud = Random::new(22).cloud(&[20, 20, 20], 3);
    let order: Vec<usize> = (0..60).map(|row| row % 3 * 20 + row / 3).collect();
    let ids: Vec<&str> = order.iter().map(|row| ["Ünal", "患者", "c"][row / 20]).collect();
    let (context, kernel, exact) =
        (context(), Kernel::gaussian(1.0).unwrap(), options!(precision = "double"));
    let shuffled = cloud.points.select(Axis(0), &order);
    let grouped = context.bags(&shuffled, Grouping::TextIds(&ids), None, &Options::new()).unwrap();
    assert_eq!(grouped.names().unwrap(), ["Ünal", "患者", "c"]);
    assert_eq!(grouped.to_points().unwrap(), shuffled);
    let gradient =
        |bags| context.entropy_loss(&kernel, &kernel, bags, true, &exact).unwrap().value.gradient.unwrap();
    assert_eq!(gradient(&grouped), gradient(&cloud.bags(&context)).select(Axis(0), &order));
}

#[test]
fn named_features_are_matched_in_cross_grams() {
    let mut random = Random::new(23);
    let (wide, b, upstream) = (random.cloud(&[8, 5], 3), random.cloud(&[6], 2), random.matrix(2, 1));
    let plain = Cloud::new(wide.points.select(Axis(1), &[2, 0]), &[8, 5]);
    let (context, kernel, defaults) = (context(), Kernel::gaussian(1.0).unwrap(), Options::new());
    let b = b.bags_with(&context, &options!(feature_names = names(&["x", "y"])));
    let (named, plain) = (
        wide.bags_with(&context, &options!(feature_names = names(&["y", "extra", "x"]))),
        plain.bags(&context),
    );
    let gram = |a| context.gram(&kernel, a, Some(&b), &defaults).unwrap().value;
    assert_eq!(gram(&named), gram(&plain));
    let gradient =
        |a| context.gram_backward(&kernel, a, Some(&b), upstream.view(), &defaults).unwrap().value.a;
    assert_eq!(gap(&gradient(&named).select(Axis(1), &[2, 0]), &gradient(&plain)), 0.0);
    assert_eq!(largest(gradient(&named).slice(s![.., 1..2])), 0.0);
}

#[test]
fn an_encoder_ignores_the_order_of_named_columns() {
    let (context, cloud) = (context(), Random::new(24).cloud(&[20; 5], 3));
    let encoded = |order: [usize; 3]| {
        let features = order.map(|column| ["x", "y", "z"][column]);
        let reordered = Cloud { points: cloud.points.select(Axis(1), &order), ..cloud.clone() };
        let bags = reordered.bags_with(&context, &options!(feature_names = names(&features)));
        let encoder = context.fit_encoder(&bags, &options!(steps = 5)).unwrap();
        let points = context.encode(&encoder, &bags, &Options::new()).unwrap().to_points().unwrap();
        (encoder.describe().numbers("loss").unwrap().to_vec(), points)
    };
    let ((losses, points), (other_losses, other_points)) = (encoded([0, 1, 2]), encoded([2, 0, 1]));
    assert_eq!(losses, other_losses);
    assert!(gap(&points, &other_points) < 1e-5);
}
