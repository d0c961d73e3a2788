//! Seeded counts, and naive sums over them.

use distkern::ndarray::{Array2, Axis};
use distkern::{Bags, Context, Counts, ItemSpace, Kernel, Options};

use crate::common::Random;

/// Whole counts in which about `share` of the entries, and at least one of each bag, are above zero.
pub fn counts(random: &mut Random, bags: usize, items: usize, share: f64) -> Array2<f64> {
    let mut counts = Array2::from_shape_simple_fn((bags, items), || {
        f64::from(random.uniform() < share) * random.whole(1..5) as f64
    });
    (0..bags).for_each(|bag| counts[(bag, random.whole(0..items))] += 1.0);
    counts
}

pub fn weights(counts: &Array2<f64>) -> Array2<f64> {
    counts / &counts.sum_axis(Axis(1)).insert_axis(Axis(1))
}

pub fn dense(context: &Context, counts: &Array2<f64>, space: ItemSpace) -> Bags {
    context.count_bags(Counts::Dense(counts.into()), space, &Options::new()).unwrap()
}

pub fn word(item: usize) -> String {
    format!("wörd{item}")
}

/// Bags on just these columns of `counts`, named after them.
pub fn named(context: &Context, counts: &Array2<f64>, items: &[usize], space: ItemSpace) -> Bags {
    let options =
        Options::new().with("item_names", items.iter().copied().map(word).collect::<Vec<_>>()).unwrap();
    context.count_bags(Counts::Dense((&counts.select(Axis(1), items)).into()), space, &options).unwrap()
}

pub fn gram(context: &Context, kernel: &Kernel, a: &Bags, b: Option<&Bags>) -> Array2<f64> {
    context.gram(kernel, a, b, &Options::new()).unwrap().value
}

/// `formula` of the squared distance and the inner product of each pair of rows.
pub fn between_rows(points: &Array2<f64>, formula: impl Fn(f64, f64) -> f64) -> Array2<f64> {
    Array2::from_shape_fn((points.nrows(), points.nrows()), |(i, j)| {
        let pairs = || points.row(i).into_iter().zip(points.row(j));
        formula(pairs().map(|(x, y)| (x - y) * (x - y)).sum(), pairs().map(|(x, y)| x * y).sum())
    })
}
