//! From a learner's scores for the codes of the classes to the logarithms of their probabilities.
//!
//! There are two ways to read such scores. Matching them with each class's code needs no more data, but misses a class
//! that is rare or lies between others. Linear discriminant analysis of the scores finds those, given enough bags.
//! A multinomial regression on held-out scores weighs the two, and gives each class an intercept.

use ndarray::{Array1, Array2, Axis, aview1, s};

use super::HeldOut;
use super::probabilities::{likeliest, log_total};
use crate::learner::complement;
use crate::runtime::linear_algebra::{
    inverse_root, product, product_with_transpose, pseudo_inverse_root, solve, transposed_product,
    weighted_means,
};
use crate::runtime::{Result, memory};

/// The priors of the two slopes are proportional to these powers of them, which keeps them above zero. Without clear
/// evidence the codes lead, since discriminant analysis then adds only noise.
const SLOPE_POWERS: [f64; 2] = [0.5, 0.05];
/// Each intercept has a normal prior of this precision about the logarithm of its class's share, since the scores of a
/// few bags would place it poorly.
const INTERCEPT_PRECISION: f64 = 1.0;
/// The regression takes as many bags as keep bags × classes² under this.
const MOST_WORK: usize = 1 << 31;
const MOST_STEPS: usize = 60;

/// scores · matrix + shift.
type Affine = (Array2<f64>, Array1<f64>);

fn apply((matrix, shift): &Affine, scores: &Array2<f64>) -> Result<Array2<f64>> {
    Ok(product(scores, matrix)? + shift)
}

/// Leaving a group out makes its class rarer, and so tilts its scores against it. New bags meet no such tilt.
/// `targets` are about their mean.
fn without_tilt(held_out: &HeldOut, targets: &Array2<f64>) -> Array2<f64> {
    let (mut scores, weights) = (held_out.scores.clone(), held_out.weights);
    for group in held_out.left_out.into_iter().flatten() {
        let rest = weights.len() as f64 - group.iter().map(|&bag| weights[bag]).sum::<f64>();
        let mut tilt = Array1::zeros(targets.ncols());
        group.iter().for_each(|&bag| tilt.scaled_add(weights[bag] / rest.max(1e-9), &targets.row(bag)));
        group.iter().for_each(|&bag| scores.row_mut(bag).scaled_add(1.0, &tilt));
    }
    scores
}

/// The map from the learner's scores to the model's, the held-out scores under it, and their mean log loss.
/// Two classes share one score, which is half of the log odds.
pub(super) fn fit(
    codes: &Array2<f64>,
    classes: &[usize],
    held_out: &HeldOut,
) -> Result<(Affine, Array2<f64>, f64)> {
    let (targets, weights) = (memory::rows_of(codes, classes)?, held_out.weights);
    let mean_code = weighted_means(targets.view(), weights);
    let targets = targets - &mean_code;
    let scores = without_tilt(held_out, &targets);
    let centre = weighted_means(scores.view(), weights);
    let variances = weighted_means(targets.pow2().view(), weights).mapv(|variance| variance.max(1e-6));
    let codes_about_mean = codes - &mean_code;
    let matching = memory::copy(&(&codes_about_mean / &variances).t())?;
    // Scores reach only this share of the way to their codes, and classes meet halfway between those places.
    let reached = weighted_means(((&scores - &centre) * targets / &variances).view(), weights).mean();
    let lengths = (codes_about_mean.pow2() / &variances).sum_axis(Axis(1));
    let shift = -centre.dot(&matching) - lengths * (0.5 * reached.unwrap_or(0.0).max(0.0));
    let mut readings = vec![(matching, shift)];
    let mut features = vec![apply(&readings[0], &scores)?];
    if codes.ncols() > 1 {
        let analyse = |bags: &[usize]| discriminants(&scores, classes, weights, bags, codes.nrows());
        readings.push(analyse(&(0..classes.len()).collect::<Vec<usize>>())?);
        features.push(memory::matrix(classes.len(), codes.nrows(), "the held-out predictions")?);
        for fold in held_out.folds {
            let found = apply(&analyse(&complement(fold, classes.len()))?, &memory::rows_of(&scores, fold)?)?;
            fold.iter().zip(found.rows()).for_each(|(&bag, row)| features[1].row_mut(bag).assign(&row));
        }
    }
    let parameters = Regression::new(&features, classes, weights)?.solve()?;
    let mut logits = logits(&features, &parameters);
    let losses = logits
        .rows()
        .into_iter()
        .zip(classes)
        .map(|(row, &class)| log_total(row.iter().copied()) - row[class]);
    let loss = losses.zip(weights).map(|(loss, weight)| loss * weight).sum::<f64>() / weights.len() as f64;

    let (mut matrix, mut shift) =
        (Array2::zeros(readings[0].0.dim()), parameters.slice(s![features.len()..]).to_owned());
    for ((part, offset), &slope) in readings.iter().zip(&parameters) {
        matrix.scaled_add(slope, part);
        shift.scaled_add(slope, offset);
    }
    if codes.nrows() == 2 {
        let half = ndarray::array![[-0.5], [0.5]];
        (matrix, shift, logits) = (product(&matrix, &half)?, shift.dot(&half), product(&logits, &half)?);
    }
    Ok(((matrix, shift), logits, loss))
}

/// Fisher's linear discriminants, without the classes' priors, from the scores of some bags.
fn discriminants(
    scores: &Array2<f64>,
    classes: &[usize],
    weights: &[f64],
    bags: &[usize],
    count: usize,
) -> Result<Affine> {
    let weights: Vec<f64> = bags.iter().map(|&bag| weights[bag]).collect();
    let (mut scores, total) = (memory::rows_of(scores, bags)?, weights.iter().sum::<f64>());
    let centre = weighted_means(scores.view(), &weights);
    scores -= &centre;
    let roots = aview1(&weights).sqrt().insert_axis(Axis(1));
    let squares = |values: &Array2<f64>| transposed_product(&(values * &roots), &(values * &roots));
    let whitening = pseudo_inverse_root(&(squares(&scores)? / total))?;
    let mut scores = product(&scores, &whitening)?;
    let (mut means, mut masses) = (Array2::zeros((count, scores.ncols())), Array2::<f64>::zeros((count, 1)));
    for ((&bag, row), &weight) in bags.iter().zip(scores.rows()).zip(&weights) {
        means.row_mut(classes[bag]).scaled_add(weight, &row);
        masses[(classes[bag], 0)] += weight;
    }
    means /= &masses.mapv(|mass| mass.max(f64::MIN_POSITIVE));
    scores.rows_mut().into_iter().zip(bags).for_each(|(mut row, &bag)| row -= &means.row(classes[bag]));
    // One imagined bag that varies as all do keeps the covariance within classes definite.
    let freedom = (total - count as f64).max(0.0) + 1.0;
    let sphering = inverse_root(&((squares(&scores)? + Array2::<f64>::eye(scores.ncols())) / freedom))?;
    let means = product(&means, &sphering)?;
    let matrix = product_with_transpose(&product(&whitening, &sphering)?, &means)?;
    let shift = -centre.dot(&matrix) - means.pow2().sum_axis(Axis(1)) * 0.5;
    Ok((matrix, shift))
}

/// `parameters` are a slope for each of the `features`, and then an intercept for each class.
fn logits(features: &[Array2<f64>], parameters: &Array1<f64>) -> Array2<f64> {
    let mut logits = Array2::zeros(features[0].dim()) + parameters.slice(s![features.len()..]);
    features.iter().zip(parameters).for_each(|(feature, &slope)| logits.scaled_add(slope, feature));
    logits
}

/// Chances that would make the arithmetic subnormal, and slow, are zero.
fn exp_or_zero(logit: f64) -> f64 {
    if logit < -60.0 { 0.0 } else { logit.exp() }
}

struct Regression {
    features: Vec<Array2<f64>>,
    weights: Vec<f64>,
    classes: Vec<usize>,
    /// The probabilities that each bag should get.
    aims: Array2<f64>,
    start: Array1<f64>,
}

impl Regression {
    fn new(features: &[Array2<f64>], classes: &[usize], weights: &[f64]) -> Result<Self> {
        let count = features[0].ncols();
        let mut bags: Vec<usize> = (0..classes.len()).collect();
        bags.sort_by(|&a, &b| {
            classes[a].cmp(&classes[b]).then(features[0][(a, 0)].total_cmp(&features[0][(b, 0)]))
        });
        let step = (bags.len() * count * count / MOST_WORK).min(bags.len() / (2 * count)).max(1);
        let bags: Vec<usize> = bags.into_iter().step_by(step).collect();
        let (mut sizes, mut masses) = (vec![0.0; count], vec![0.0; count]);
        for &bag in &bags {
            sizes[classes[bag]] += 1.0;
            masses[classes[bag]] += weights[bag];
        }
        // As in Platt's method, a few bags justify no certainty, however well they are told apart. The doubt goes to
        // the other classes that are nearest.
        let mut aims = memory::rows_of(&features[features.len() - 1], &bags)?;
        for (mut row, &bag) in aims.rows_mut().into_iter().zip(&bags) {
            let (class, own) = (classes[bag], row[classes[bag]]);
            row[class] = f64::NEG_INFINITY;
            let (rival, doubt) =
                (row[likeliest(row.view())], 1.0 / (0.5 * count as f64 * sizes[class] + 2.0));
            row.mapv_inplace(|other| exp_or_zero((other - rival) / (0.25 * (own - rival).abs() + 1e-12)));
            row *= doubt / row.sum();
            row[class] = 1.0 - doubt;
        }
        let slopes = features.iter().map(|feature| 0.1 / feature.std(0.0).max(1e-9));
        Ok(Self {
            features: features
                .iter()
                .map(|feature| memory::rows_of(feature, &bags))
                .collect::<Result<_>>()?,
            weights: bags.iter().map(|&bag| weights[bag]).collect(),
            classes: bags.iter().map(|&bag| classes[bag]).collect(),
            aims,
            start: slopes
                .chain(masses.iter().map(|mass: &f64| (mass.max(0.01) / bags.len() as f64).ln()))
                .collect(),
        })
    }

    /// Each parameter's prior: minus its logarithm, and the first and second derivatives of that.
    fn prior(&self, index: usize, value: f64) -> [f64; 3] {
        if index < self.features.len() {
            // The linear part is far too weak to matter, unless the scores are all but constant.
            let (power, rate) = (SLOPE_POWERS[index], 1e-4 / self.start[index]);
            return [rate * value - power * value.ln(), rate - power / value, power / (value * value)];
        }
        let offset = value - self.start[index];
        [0.5 * INTERCEPT_PRECISION * offset * offset, INTERCEPT_PRECISION * offset, INTERCEPT_PRECISION]
    }

    /// The penalised loss, and the probabilities.
    fn loss(&self, parameters: &Array1<f64>) -> (f64, Array2<f64>) {
        let mut loss: f64 =
            parameters.indexed_iter().map(|(index, &value)| self.prior(index, value)[0]).sum();
        let mut chances = logits(&self.features, parameters);
        for ((mut row, aims), weight) in
            chances.rows_mut().into_iter().zip(self.aims.rows()).zip(&self.weights)
        {
            row -= row[likeliest(row.view())];
            let aimed = row.dot(&aims);
            row.mapv_inplace(exp_or_zero);
            let total = row.sum();
            loss += weight * (total.ln() - aimed);
            row /= total;
        }
        (loss, chances)
    }

    /// The gradient of the loss, and its Hessian.
    fn derivatives(
        &self,
        parameters: &Array1<f64>,
        chances: &Array2<f64>,
    ) -> Result<(Array1<f64>, Array2<f64>)> {
        let (slopes, size) = (self.features.len(), parameters.len());
        let (mut gradient, mut hessian) = (Array1::zeros(size), Array2::zeros((size, size)));
        // For each bag, the expectation of what each parameter multiplies, times the root of its weight.
        let mut expected = memory::matrix(chances.nrows(), size, "the calibration")?;
        for (bag, (&class, &weight)) in self.classes.iter().zip(&self.weights).enumerate() {
            let (chances, mut row) = (chances.row(bag), expected.row_mut(bag));
            row.slice_mut(s![slopes..]).assign(&chances);
            hessian.diag_mut().slice_mut(s![slopes..]).scaled_add(weight, &chances);
            // Measured from the bag's own class, so that huge features do not cancel.
            let features: Vec<Array1<f64>> =
                self.features.iter().map(|all| &all.row(bag) - all[(bag, class)]).collect();
            for (slope, feature) in features.iter().enumerate() {
                let weighted = feature * &chances;
                row[slope] = weighted.sum();
                gradient[slope] -= weight * feature.dot(&self.aims.row(bag));
                hessian.slice_mut(s![slope, slopes..]).scaled_add(weight, &weighted);
                features
                    .iter()
                    .zip(0..)
                    .for_each(|(other, column)| hessian[(slope, column)] += weight * weighted.dot(other));
            }
            gradient.scaled_add(weight, &row);
            gradient.slice_mut(s![slopes..]).scaled_add(-weight, &self.aims.row(bag));
            row *= weight.sqrt();
        }
        let across = hessian.slice(s![..slopes, slopes..]).t().to_owned();
        hessian.slice_mut(s![slopes.., ..slopes]).assign(&across);
        hessian -= &transposed_product(&expected, &expected)?;
        for (index, &value) in parameters.indexed_iter() {
            let [_, first, second] = self.prior(index, value);
            gradient[index] += first;
            hessian[(index, index)] += second;
        }
        Ok((gradient, hessian))
    }

    /// Newton's method, which halves a step until it lowers the loss.
    fn solve(&self) -> Result<Array1<f64>> {
        let (mut parameters, (mut loss, mut chances)) = (self.start.clone(), self.loss(&self.start));
        for _ in 0..MOST_STEPS {
            let (gradient, hessian) = self.derivatives(&parameters, &chances)?;
            let step = solve(&hessian, &gradient.clone().insert_axis(Axis(1)))?.remove_axis(Axis(1));
            if step.dot(&gradient) < 1e-12 * self.weights.len() as f64 {
                break;
            }
            let tried = (0..40).map(|halvings| &parameters - &(&step * 0.5_f64.powi(halvings)));
            let positive =
                tried.filter(|next| next.iter().take(self.features.len()).all(|&slope| slope > 0.0));
            let Some((found, next)) =
                positive.map(|next| (self.loss(&next), next)).find(|(found, _)| found.0 < loss)
            else {
                break;
            };
            ((loss, chances), parameters) = (found, next);
        }
        Ok(parameters)
    }
}
