//! `precision = fast` at sizes where the CPU rounds the points to 16 bits.

use distkern::{Kernel, Options};

use crate::common::{Random, backends, gap, largest};
use crate::options;

#[test]
fn rounded_points_keep_the_contract() {
    let mut random = Random::new(1);
    for (name, context) in backends() {
        for (dim, text) in [
            (16, "gaussian(3)"),
            (33, "matern52(4) + cauchy(2)"),
            (130, "gaussian(8)"),
            (17, "gaussian(0.3)"),
        ] {
            // Bags of one point, bags of one repeated point, a tight far cluster and an outlier.
            let sizes = [&[1; 70][..], &[500, 129, 63, 400]].concat();
            let cloud = random.cloud(&sizes, dim).map(|bag, row, column, value| match (bag, row) {
                (71, _) => (column as f64).sin(),
                (72, _) => 6.0 + 0.05 * value,
                (_, 300) => 1e6,
                _ => value,
            });
            let (kernel, bags): (Kernel, _) = (text.parse().unwrap(), cloud.bags(&context));
            for other in [None, Some(&bags)] {
                let gram = |options: Options| context.gram(&kernel, &bags, other, &options).unwrap().value;
                let (fast, exact) =
                    (gram(options!(precision = "fast")), gram(options!(precision = "double")));
                let error = gap(&fast, &exact) / largest(exact.view());
                assert!(error <= 1e-3, "{name}, {text} in {dim} dimensions: {error}");
            }
        }
    }
}
