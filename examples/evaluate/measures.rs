//! Measures of held-out predictions.

use distkern::ndarray::{ArrayView1, ArrayView2};

/// AUC and accuracy for classes; R² and RMSE for numbers. A measure that is not defined is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measures {
    pub auc_or_r2: f64,
    pub accuracy_or_rmse: f64,
}

/// The mean of the values that are not NaN.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let defined: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
    defined.iter().sum::<f64>() / defined.len() as f64
}

impl Measures {
    /// `probabilities` has a row for each of `labels`, and a column for each of `classes`. The AUC is taken within
    /// each of `folds`, because the probabilities of different folds come from different models.
    pub fn of_classes(
        labels: &[String],
        classes: &[String],
        probabilities: ArrayView2<f64>,
        folds: &[Vec<usize>],
    ) -> Self {
        let fold_auc = |fold: &Vec<usize>| {
            mean(classes.iter().zip(probabilities.columns()).map(|(class, scores)| {
                auc(fold.iter().map(|&bag| (scores[bag], labels[bag] == *class)).collect())
            }))
        };
        let is_right = |&bag: &usize| f64::from(classes[likeliest(probabilities.row(bag))] == labels[bag]);
        Self {
            auc_or_r2: mean(folds.iter().map(fold_auc)),
            accuracy_or_rmse: mean(folds.iter().flatten().map(is_right)),
        }
    }

    /// All folds are taken together, because the labels within one fold need not vary.
    pub fn of_values(observed: &[f64], predicted: ArrayView1<f64>) -> Self {
        let observed = ArrayView1::from(observed);
        let squared_error = (&predicted - &observed).pow2().sum() / observed.len() as f64;
        Self { auc_or_r2: 1.0 - squared_error / observed.var(0.0), accuracy_or_rmse: squared_error.sqrt() }
    }

    pub fn mean(each: &[Self]) -> Self {
        Self {
            auc_or_r2: mean(each.iter().map(|one| one.auc_or_r2)),
            accuracy_or_rmse: mean(each.iter().map(|one| one.accuracy_or_rmse)),
        }
    }
}

/// The first class of those with the highest probability.
fn likeliest(probabilities: ArrayView1<f64>) -> usize {
    (0..probabilities.len())
        .fold(0, |best, class| if probabilities[class] > probabilities[best] { class } else { best })
}

/// The chance that a member outscores a non-member, where a tie counts a half.
fn auc(mut scored: Vec<(f64, bool)>) -> f64 {
    scored.sort_by(|first, second| first.0.total_cmp(&second.0));
    let (mut wins, mut members, mut others) = (0.0, 0.0, 0.0);
    for ties in scored.chunk_by(|first, second| first.0 == second.0) {
        let tied_members = ties.iter().filter(|(_, is_member)| *is_member).count() as f64;
        let tied_others = ties.len() as f64 - tied_members;
        wins += tied_members * (others + 0.5 * tied_others);
        members += tied_members;
        others += tied_others;
    }
    wins / (members * others)
}

#[cfg(test)]
mod tests {
    use distkern::ndarray::{Array2, array};

    use super::*;

    #[test]
    fn auc_is_taken_within_the_folds_that_hold_both_classes() {
        let (labels, classes) = (["a", "b", "a", "b", "a"].map(String::from), ["a", "b"].map(String::from));
        let of_b = [0.1, 0.2, 0.7, 0.7, 0.4];
        let probabilities = Array2::from_shape_fn((5, 2), |(bag, class)| [1.0 - of_b[bag], of_b[bag]][class]);
        let folds = [vec![0, 1], vec![2, 3], vec![4]];
        let measures = Measures::of_classes(&labels, &classes, probabilities.view(), &folds);
        assert_eq!(measures, Measures { auc_or_r2: 0.75, accuracy_or_rmse: 0.6 });
    }

    #[test]
    fn numbers_get_r_squared_and_rmse() {
        let measures = Measures::of_values(&[0.0, 4.0], array![1.0, 3.0].view());
        assert_eq!(measures, Measures { auc_or_r2: 0.75, accuracy_or_rmse: 1.0 });
    }
}
