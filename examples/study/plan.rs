//! The simulated cohorts: each bag's label, size and distribution, from which its points are drawn.

use distkern::ndarray::Array2;
use distkern::{Bags, Labels, Model, Options, Report};

use crate::cohort::{Lab, auc};
use crate::common::{Cloud, Random};

pub const DIM: usize = 3;

#[derive(Clone, Copy)]
pub struct Subject {
    /// A class's number, or the outcome.
    pub label: f64,
    pub size: usize,
    pub centre: [f64; DIM],
    /// The spread of the second feature.
    pub spread: f64,
    /// The share of the variance that lies between bags. It leaves the mean of their distributions as it is.
    pub wander: f64,
}

#[derive(Clone)]
pub struct Plan {
    pub subjects: Vec<Subject>,
    pub is_numeric: bool,
    pub groups: Option<Vec<usize>>,
    pub covariate: Option<Labels>,
}

/// Texts that sort as the numbers do.
pub fn names(numbers: impl IntoIterator<Item = usize>) -> Labels {
    Labels::texts(numbers.into_iter().map(|number| format!("{number:04}")))
}

impl Plan {
    /// Small bags that have nothing to do with these outcomes.
    pub fn numbers(labels: impl IntoIterator<Item = f64>) -> Self {
        let subject = |label| Subject { label, size: 12, centre: [0.0; DIM], spread: 1.0, wander: 0.05 };
        Self {
            subjects: labels.into_iter().map(subject).collect(),
            is_numeric: true,
            groups: None,
            covariate: None,
        }
    }

    pub fn of_classes(classes: impl IntoIterator<Item = usize>) -> Self {
        Self { is_numeric: false, ..Self::numbers(classes.into_iter().map(|class| class as f64)) }
    }

    /// So many bags of each class, one class after another.
    pub fn classes(counts: &[usize]) -> Self {
        Self::of_classes(counts.iter().enumerate().flat_map(|(class, &count)| vec![class; count]))
    }

    /// The same shares of the classes, in about `total` bags.
    pub fn enlarged(counts: &[usize], total: usize) -> Self {
        let factor = total.div_ceil(counts.iter().sum());
        Self::classes(&counts.iter().map(|count| factor * count).collect::<Vec<usize>>())
    }

    pub fn each(mut self, mut change: impl FnMut(usize, &mut Subject)) -> Self {
        self.subjects.iter_mut().enumerate().for_each(|(bag, subject)| change(bag, subject));
        self
    }

    /// The bag size of each class.
    pub fn sized(self, sizes: &[usize]) -> Self {
        self.each(|_, subject| subject.size = sizes[subject.label as usize])
    }

    /// Moves the first feature by `effect` for each unit of the label.
    pub fn shifted(self, effect: f64) -> Self {
        self.each(|_, subject| subject.centre[0] += effect * subject.label)
    }

    /// A signal that the bag means do not show.
    pub fn widened(self, effect: f64) -> Self {
        self.each(|_, subject| subject.spread *= (effect * subject.label).exp())
    }

    /// Consecutive bags form groups of these sizes, and share most of what sets them apart from other bags.
    pub fn grouped(self, random: &mut Random, sizes: &[usize]) -> Self {
        let groups: Vec<usize> =
            sizes.iter().enumerate().flat_map(|(group, &size)| vec![group; size]).collect();
        let shared = random.matrix(sizes.len(), DIM) * 0.4;
        let plan = self.each(|bag, subject| {
            subject.centre.iter_mut().zip(shared.row(groups[bag])).for_each(|(own, shared)| *own += shared);
        });
        Self { groups: Some(groups), ..plan }
    }

    pub fn values(&self) -> Vec<f64> {
        self.subjects.iter().map(|subject| subject.label).collect()
    }

    pub fn labels(&self) -> Labels {
        let values = self.values();
        let labels = if self.is_numeric {
            Labels::numbers(&values)
        } else {
            names(values.iter().map(|&class| class as usize))
        };
        match &self.groups {
            Some(groups) => labels.with_groups(names(groups.iter().copied())).unwrap(),
            None => labels,
        }
    }

    /// Each bag has its own stream, so that one more point or bag leaves the others as they were.
    pub fn cloud(&self, random: &mut Random) -> Cloud {
        let (mut values, mut seeds) = (Vec::new(), fork(random));
        for Subject { size, centre, spread, wander, .. } in &self.subjects {
            let mut random = fork(&mut seeds);
            let own = centre.map(|centre| centre + wander.sqrt() * random.normal());
            let scales = [1.0, *spread, 1.0].map(|scale| scale * (1.0 - wander).sqrt());
            values.extend((0..size * DIM).map(|at| own[at % DIM] + scales[at % DIM] * random.normal()));
        }
        let sizes: Vec<usize> = self.subjects.iter().map(|subject| subject.size).collect();
        Cloud::new(Array2::from_shape_vec((values.len() / DIM, DIM), values).unwrap(), &sizes)
    }

    pub fn bags(&self, lab: &Lab, random: &mut Random) -> Bags {
        let bags = lab.bags(&self.cloud(random));
        match &self.covariate {
            Some(values) => lab.0.with_covariate(&bags, "covariate", values).unwrap(),
            None => bags,
        }
    }

    pub fn fit(&self, lab: &Lab, random: &mut Random) -> Model {
        lab.fit(&self.bags(lab, random), &self.labels(), Options::new())
    }

    /// Of scores for the second of two classes.
    pub fn auc_of(&self, scores: &[f64]) -> f64 {
        auc(scores, &self.subjects.iter().map(|subject| subject.label == 1.0).collect::<Vec<bool>>())
    }

    pub fn auc(&self, lab: &Lab, model: &Model, bags: &Bags) -> f64 {
        self.auc_of(&lab.predict(model, bags, "score").column(1).to_vec())
    }

    /// 1 for each bag whose class the model gets right, and else 0.
    pub fn hits(&self, lab: &Lab, model: &Model, bags: &Bags) -> Vec<f64> {
        let found = lab.predict(model, bags, "response");
        found.iter().zip(self.values()).map(|(found, class)| f64::from(*found == class)).collect()
    }
}

fn fork(random: &mut Random) -> Random {
    Random::new(random.whole(0..usize::MAX) as u64)
}

/// A log-normal size about `median`.
pub fn size_near(random: &mut Random, median: f64, deviation: f64) -> usize {
    (median * (deviation * random.normal()).exp()).round().max(2.0) as usize
}

pub fn first(report: &Report, name: &str) -> f64 {
    report.numbers(name).unwrap()[0]
}

/// 1 if the truth lies within an estimate's interval, and else 0.
pub fn covers(interval: &[f64], truth: f64) -> f64 {
    f64::from(interval[1] <= truth && truth <= interval[2])
}
