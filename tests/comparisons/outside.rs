//! Against the values that `expected.py` took from POT and SciPy.

use distkern::ndarray::{Array2, s};
use serde_json::{Value, from_value};

use crate::common::{Cloud, context, gap};
use crate::options;

/// The bags without and with their weights, and the matrix that is expected of each.
fn cases(name: &str) -> [(Cloud, Array2<f64>); 2] {
    let all: Value = serde_json::from_str(include_str!("expected.json")).unwrap();
    let numbers = |name: &str| from_value::<Vec<f64>>(all[name].clone()).unwrap();
    let sizes: Vec<usize> = from_value(all["sizes"].clone()).unwrap();
    let cloud =
        Cloud::new(Array2::from_shape_vec((sizes.iter().sum(), 3), numbers("points")).unwrap(), &sizes);
    let matrix = |name: &str| Array2::from_shape_vec((sizes.len(), sizes.len()), numbers(name)).unwrap();
    let weighted = Cloud { weights: Some(numbers("weights")), ..cloud.clone() };
    [(cloud, matrix(name)), (weighted, matrix(&format!("weighted_{name}")))]
}

#[test]
fn sliced_wasserstein_agrees_with_pot_and_hausdorff_with_scipy() {
    let context = context();
    let sliced = options!(directions = 21);
    for (method, fit) in
        [("sliced_wasserstein1", &sliced), ("sliced_wasserstein2", &sliced), ("hausdorff", &options!())]
    {
        for (cloud, expected) in cases(method) {
            let bags = cloud.bags(&context);
            let comparison = context.fit_comparison(&bags, method, fit).unwrap();
            for (precision, tolerance) in [("auto", 1e-6), ("double", 1e-13)] {
                let found =
                    context.compare(&comparison, &bags, None, &options!(precision = precision)).unwrap();
                assert!(
                    gap(&found, &expected) < tolerance,
                    "{method}, {precision}: {}",
                    gap(&found, &expected)
                );
            }
        }
    }
}

#[test]
fn the_energy_kernel_gives_scipys_energy_distance() {
    let (context, kernel) = (context(), "energy".parse().unwrap());
    for (name, dim, squared) in [("energy", 3, true), ("energy_on_a_line", 1, false)] {
        for (cloud, expected) in cases(name) {
            let bags = Cloud { points: cloud.points.slice(s![.., ..dim]).to_owned(), ..cloud }.bags(&context);
            for (precision, tolerance) in [("auto", 5e-6), ("double", 1e-12)] {
                let options = options!(precision = precision, squared = squared);
                let found = context.distances(&kernel, &bags, None, &options).unwrap().value;
                assert!(
                    gap(&found, &expected) < tolerance,
                    "{name}, {precision}: {}",
                    gap(&found, &expected)
                );
            }
        }
    }
}
