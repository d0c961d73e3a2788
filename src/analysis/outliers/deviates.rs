//! Rosner's generalised extreme studentised deviate test, which finds several outliers that would mask each other.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::measurements::{Aspect, Measurement};
use crate::bags::median;
use crate::runtime::statistics::order_by;

/// Up to one bag in this many may be bad.
pub(super) const ONE_BAD_IN: usize = 4;
/// With fewer bags than this, what is left after removing some can be close together by chance. The test then
/// makes up for that.
const MANY: f64 = 25.0;
/// The standard deviation of a normal distribution, over its median absolute deviation.
pub(super) const NORMAL_SCALE: f64 = 1.4826;

#[derive(Clone, Copy)]
pub(super) struct Deviate {
    /// In standard deviations of the other good bags, with its sign.
    pub(super) size: f64,
    pub(super) p_value: f64,
}

/// The p-values allow for the number of bags. Amounts are often skewed, by how much is not known. So a bag must be
/// extreme both in the root of the amount and in its logarithm.
pub(super) fn of(Measurement { amounts, variances, aspect, .. }: &Measurement, alpha: f64) -> Vec<Deviate> {
    let typical = median(&mut amounts.clone());
    let offset = median(&mut variances.clone()).sqrt().max(1e-9 * typical).max(1e-100);
    let on_scale = |scale: fn(f64) -> f64, slope: fn(f64) -> f64| {
        let values: Vec<f64> = amounts.iter().map(|amount| scale(amount + offset)).collect();
        // The scales are steeper for a low amount, so sampling moves it further.
        let scaled = |(variance, amount): (&f64, &f64)| {
            variance * slope(amount.min(typical).midpoint(typical) + offset).powi(2)
        };
        test(&values, &variances.iter().zip(amounts).map(scaled).collect::<Vec<f64>>(), alpha)
    };
    let milder = |(root, logged): (Deviate, Deviate)| {
        let size = if root.size.abs() < logged.size.abs() { root.size } else { logged.size };
        if *aspect == Aspect::Strangeness && size < 0.0 {
            return Deviate { size: 0.0, p_value: 1.0 };
        }
        Deviate { size, p_value: root.p_value.max(logged.p_value) }
    };
    let roots = on_scale(f64::sqrt, |amount| 0.5 / amount.sqrt());
    roots.into_iter().zip(on_scale(f64::ln, f64::recip)).map(milder).collect()
}

/// The number, mean and sum of squared deviations of some values.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn with(self, value: f64) -> Self {
        let (count, step) = (self.count + 1.0, value - self.mean);
        Self {
            count,
            mean: self.mean + step / count,
            squares: self.squares + step * step * self.count / count,
        }
    }

    fn without(self, value: f64) -> Self {
        let (count, step) = (self.count - 1.0, value - self.mean);
        Self {
            count,
            mean: self.mean - step / count,
            squares: self.squares - step * step * self.count / count,
        }
    }

    /// Student's t of a new value. The variance counts as at least `floor`.
    fn deviate(self, value: f64, floor: f64) -> f64 {
        (value - self.mean)
            / ((self.squares / (self.count - 1.0)).max(floor) * (1.0 + self.count.recip())).sqrt()
    }
}

/// `variances` are those that come from sampling each bag's points.
fn test(values: &[f64], variances: &[f64], alpha: f64) -> Vec<Deviate> {
    let (count, centre) = (values.len(), median(&mut values.to_vec()));
    let floor = median(&mut variances.to_vec()).max(1e-18 * centre * centre).max(1e-200);
    let spread =
        NORMAL_SCALE * median(&mut values.iter().map(|value| (value - centre).abs()).collect::<Vec<f64>>());
    // A bag that is noisier than the usual one is drawn in by as much.
    let usual = (spread * spread).max(floor);
    let drawn_in = |(value, variance): (&f64, &f64)| {
        (value - centre) * (usual / (usual + (variance - floor).max(0.0))).sqrt()
    };
    let values: Vec<f64> = values.iter().zip(variances).map(drawn_in).collect();

    let distances: Vec<f64> = values.iter().map(|value| value.abs()).collect();
    let order = order_by(&distances);
    // Those of the bags nearest the centre, for each number of them.
    let mut inner = vec![Moments::default()];
    order.iter().for_each(|&bag| inner.push(inner[inner.len() - 1].with(values[bag])));
    let (mut p_values, mut p_value, mut good) = (vec![1.0; count], 1.0_f64, count);
    for others in count - count / ONE_BAD_IN..count {
        let (bag, removed) = (order[others], (count - 1 - others) as f64);
        let student = StudentsT::new(0.0, 1.0, others as f64 - 1.0).expect("at least three bags are left");
        let tail = 2.0 * student.sf(inner[others].deviate(values[bag], floor).abs());
        // The first step has most of the chance, and the later ones share the rest.
        let allowance = if removed == 0.0 {
            1.0 + (MANY / count as f64).min(1.0) / 2.0
        } else {
            (1.0 + MANY / count as f64).powf(removed.min(3.0))
        };
        p_value = p_value.min(tail * (others + 1) as f64 * allowance);
        p_values[bag] = p_value;
        good = if p_value <= alpha { good.min(others) } else { good };
    }
    let mut sizes = vec![0.0; count];
    for (rank, &bag) in order.iter().enumerate() {
        let others = if rank < good { inner[good].without(values[bag]) } else { inner[good] };
        sizes[bag] = others.deviate(values[bag], floor);
    }
    sizes.into_iter().zip(p_values).map(|(size, p_value)| Deviate { size, p_value }).collect()
}
