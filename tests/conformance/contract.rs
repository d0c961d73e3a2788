//! Holds every back end and precision to the bounds of `docs/accuracy.md`.

use distkern::Kernel;
use distkern::ndarray::Array2;

use crate::common::{Cloud, Random, backends, gap, largest};
use crate::options;
use crate::reference::{self, Naive};

pub const BOUNDS: [(&str, f64); 3] = [("auto", 2e-6), ("double", 1e-12), ("fast", 1e-3)];
pub const GRADIENT_ALLOWANCE: f64 = 50.0;

/// Checks the Gram, the self terms and the gradient of `a` against `b`, or against itself.
#[track_caller]
pub fn check(naive: impl Into<Naive>, a: &Cloud, b: Option<&Cloud>) {
    let naive = naive.into();
    let (kernel, other) = (naive.notation.parse::<Kernel>().unwrap(), b.unwrap_or(a));
    let exact = reference::gram(naive.clone(), a, other);
    let own = b.map_or_else(|| exact.clone(), |_| reference::gram(naive.clone(), a, a));
    let scale =
        largest(own.view()).max(b.map_or(0.0, |b| largest(reference::gram(naive.clone(), b, b).view())));
    let upstream = Random::new(7).matrix(a.len(), other.len());
    let in_a = reference::gradient(&naive, a, other, upstream.view());
    let in_b = reference::gradient(&naive, other, a, upstream.t());
    let exact_gradients = if b.is_some() { vec![in_a, in_b] } else { vec![in_a + in_b] };

    for (name, context) in backends() {
        let (bags_a, bags_b) = (a.bags(&context), b.map(|b| b.bags(&context)));
        for (precision, bound) in BOUNDS {
            let case = format!("{name}, {precision}, {kernel}, {:?}", a.points.dim());
            let options = options!(precision = precision);
            let gram = context.gram(&kernel, &bags_a, bags_b.as_ref(), &options).unwrap().value;
            assert!(
                gap(&gram, &exact) <= bound * scale,
                "G is off by {:e} ({case})",
                gap(&gram, &exact) / scale
            );
            assert!(b.is_some() || gram == gram.t(), "G is not symmetric ({case})");

            let terms = context.self_terms(&kernel, &bags_a, &options).unwrap().value;
            let close = |(term, exact): (&f64, &f64)| (term - exact).abs() <= bound * scale;
            assert!(
                terms.len() == a.len() && terms.iter().zip(own.diag()).all(close),
                "self terms are off ({case})"
            );

            let found = context
                .gram_backward(&kernel, &bags_a, bags_b.as_ref(), upstream.view(), &options)
                .unwrap()
                .value;
            let found: Vec<Array2<f64>> = std::iter::once(found.a).chain(found.b).collect();
            assert_eq!(found.len(), exact_gradients.len());
            for (found, exact) in found.iter().zip(&exact_gradients) {
                let (error, size) = (gap(found, exact), largest(exact.view()));
                assert!(
                    error <= GRADIENT_ALLOWANCE * bound * size,
                    "the gradient is off by {:e} ({case})",
                    error / size
                );
            }
        }
    }
}
