//! Tables whose bags' rows are interleaved.

use distkern::{ErrorKind, Grouping};

use crate::common::{Random, assert_refused, context_with_threads};
use crate::options;

#[test]
fn long_columns_give_the_same_bags_as_rows() {
    let mut random = Random::new(1);
    let mut columns = random.matrix(7, 20_001);
    let ids: Vec<f64> = (0..20_001).map(|row| random.whole(0..1 + row / 500) as f64).collect();
    for threads in [1, 3] {
        let context = context_with_threads(threads);
        let bag_after_bag = |bags: distkern::Bags| {
            context.subset(&bags, &(0..bags.len()).collect::<Vec<_>>()).unwrap().to_points().unwrap()
        };
        let [found, expected] = [columns.t(), columns.t().as_standard_layout().view()].map(|table| {
            bag_after_bag(context.bags(table, Grouping::NumberIds(&ids), None, &options!()).unwrap())
        });
        assert!(found == expected);
    }
    columns[(3, 19_999)] = f64::INFINITY;
    let refused = context_with_threads(3).bags(columns.t(), Grouping::NumberIds(&ids), None, &options!());
    assert_refused(refused, ErrorKind::Data, &["row 19999", "column 3"]);
}
