//! Points, weights and offsets that cannot be used are named.

use distkern::ndarray::{Array2, array};
use distkern::{ErrorKind, Grouping, Options};

use crate::common::{assert_refused, context};

#[test]
fn bad_points_weights_and_offsets_are_named() {
    let (context, points) = (context(), array![[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]]);
    let bags = |points: &Array2<f64>, offsets: &[usize], weights: Option<&[f64]>| {
        context.bags(points, Grouping::Offsets(offsets), weights, &Options::new())
    };
    for (value, cause) in [(f64::NAN, "missing"), (f64::NEG_INFINITY, "infinite")] {
        let mut spoilt = points.clone();
        spoilt[(2, 1)] = value;
        assert_refused(bags(&spoilt, &[0, 1, 3], None), ErrorKind::Data, &["bag 1, row 2, column 1", cause]);
    }
    assert_refused(bags(&points, &[0, 3, 3], None), ErrorKind::Data, &["bag 1 is empty"]);
    assert_refused(bags(&points, &[0, 1, 3], Some(&[1.0, -1.0, 1.0])), ErrorKind::Data, &["bag 1, row 1"]);
    assert_refused(bags(&points, &[0, 1, 3], Some(&[1.0, 0.0, 0.0])), ErrorKind::Data, &["bag 1", "zero"]);
    assert_refused(bags(&points, &[0, 1, 3], Some(&[1.0])), ErrorKind::Argument, &["weights"]);
    assert_refused(bags(&points, &[0, 2, 1, 3], None), ErrorKind::Argument, &["offsets fall"]);
    assert_refused(bags(&points, &[0, usize::MAX], None), ErrorKind::Argument, &["3 rows"]);
    assert_refused(bags(&points, &[], None), ErrorKind::Argument, &["no bags"]);
}
