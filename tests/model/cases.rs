//! Every view that the library has, with each kind of bag and each learner that suits it.

use distkern::ndarray::{Array2, Axis};
use distkern::{Bags, Counts, Encoder, ItemSpace, Labels, Model};

use crate::cohort::{Lab, graded};
use crate::common::{Cloud, Random};
use crate::options;

pub const BAGS: usize = 18;
const TRAINING_SEED: u64 = 1;
const ITEMS: usize = 12;
/// Any other refusal of a case is a failure, so no view drops out of the suite unnoticed.
const UNSUITED: [&str; 4] =
    ["needs count bags", "needs learner \"smoother\"", "and no smoother", "coordinates"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    Points,
    Counts,
    KernelRows,
}

/// What is reversed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Usual,
    Bags,
    Points,
    Columns,
}

#[derive(Clone, Debug)]
pub struct Case {
    /// `None` is the default blend.
    pub view: Option<String>,
    pub data: Data,
    landmarks: bool,
    /// Whether size goes with the outcome, so that bags are thinned.
    capped: bool,
    learner: &'static str,
    classifies: bool,
}

fn views(lab: &Lab) -> Vec<String> {
    let (cloud, spreads) = graded(1, 4, 3);
    let error =
        lab.try_fit(&lab.bags(&cloud), &Labels::numbers(&spreads), options!(views = "?")).unwrap_err();
    error.to_string().split_once("there are ").unwrap().1.split(", ").map(str::to_owned).collect()
}

/// Each case, with its model.
pub fn fitted(lab: &Lab) -> Vec<(Case, Model)> {
    let mut all = Vec::new();
    for view in views(lab).into_iter().map(Some).chain([None]) {
        let inputs = match view.as_deref() {
            Some("precomputed") => &[(Data::KernelRows, false)][..],
            Some("kernel") | None => &[(Data::Points, false), (Data::Points, true), (Data::Counts, false)],
            _ => &[(Data::Points, false), (Data::Counts, false)],
        };
        let before = all.len();
        for &(data, landmarks) in inputs {
            for capped in [false, true].into_iter().filter(|&capped| !capped || data != Data::KernelRows) {
                for (learner, classifies) in
                    [("ridge", false), ("ridge", true), ("svm", true), ("smoother", true)]
                {
                    let case = Case { view: view.clone(), data, landmarks, capped, learner, classifies };
                    match case.try_fit(lab, Order::Usual) {
                        Ok(model) => {
                            assert_eq!(model.describe().numbers("size_cap").is_some(), capped, "{case:?}");
                            all.push((case, model));
                        }
                        Err(error) => {
                            assert!(
                                UNSUITED.iter().any(|why| error.to_string().contains(why)),
                                "{case:?}: {error}"
                            )
                        }
                    }
                }
            }
        }
        assert!(all.len() > before, "nothing suits {view:?}");
    }
    all
}

fn positions(count: usize, reversed: bool) -> Vec<usize> {
    (0..count).map(|place| if reversed { count - 1 - place } else { place }).collect()
}

fn named(stem: &str, positions: &[usize]) -> Vec<String> {
    positions.iter().map(|position| format!("{stem}{position}")).collect()
}

fn level(bag: usize) -> f64 {
    (bag % 3) as f64
}

impl Case {
    pub fn try_fit(&self, lab: &Lab, order: Order) -> distkern::Result<Model> {
        let mut options = options!(learner = self.learner, precision = "double");
        if let Some(view) = &self.view {
            options.set("views", view.as_str())?;
        }
        if self.landmarks {
            options.set("landmarks", 12)?;
        }
        let bags = positions(BAGS, order == Order::Bags).into_iter();
        let labels = if self.classifies {
            Labels::texts(bags.map(|bag| ["a", "b", "c"][bag % 3]))
        } else {
            Labels::numbers(&bags.map(|bag| level(bag) + 0.01 * bag as f64).collect::<Vec<f64>>())
        };
        lab.0.fit_model(&self.bags(lab, TRAINING_SEED, order), &labels, self.encoder(lab).as_ref(), &options)
    }

    /// It is an argument of the fit, so it is the same for every order.
    fn encoder(&self, lab: &Lab) -> Option<Encoder> {
        let fit = || {
            lab.0.fit_encoder(&self.bags(lab, TRAINING_SEED, Order::Usual), &options!(steps = 2, outputs = 3))
        };
        (self.view.as_deref() == Some("encoder")).then(|| fit().unwrap())
    }

    pub fn new_bags(&self, lab: &Lab, order: Order) -> Bags {
        self.bags(lab, TRAINING_SEED + 1, order)
    }

    /// How far rounding may move a score.
    pub fn tolerance(&self) -> f64 {
        // The SVM stops near its optimum, and encoders work in f32. So do the distances between profiles.
        if self.learner == "svm" || self.view.as_deref() == Some("encoder") { 1e-3 } else { 1e-5 }
    }

    fn size(&self, bag: usize) -> usize {
        if self.capped { 8 + 5 * (bag % 3) } else { 9 }
    }

    fn bags(&self, lab: &Lab, seed: u64, order: Order) -> Bags {
        let (mut random, bags) = (Random::new(seed), positions(BAGS, order == Order::Bags));
        let naming = |columns: &str, names: Vec<String>| {
            options!(bag_names = named(&format!("patient-{seed}-"), &bags)).with(columns, names).unwrap()
        };
        match self.data {
            Data::Points => {
                let sizes: Vec<usize> = (0..BAGS).map(|bag| self.size(bag)).collect();
                let cloud = random
                    .cloud(&sizes, 3)
                    .map(|bag, _, column, value| value + 0.5 * level(bag) * column as f64);
                let rows_of = |&bag: &usize| {
                    let first = cloud.offsets[bag];
                    positions(sizes[bag], order == Order::Points).into_iter().map(move |row| first + row)
                };
                let (rows, columns) = (
                    bags.iter().flat_map(rows_of).collect::<Vec<usize>>(),
                    positions(3, order == Order::Columns),
                );
                let points = cloud.points.select(Axis(0), &rows).select(Axis(1), &columns);
                Cloud::new(points, &bags.iter().map(|&bag| sizes[bag]).collect::<Vec<usize>>())
                    .bags_with(&lab.0, &naming("feature_names", named("marker", &columns)))
            }
            Data::Counts => {
                let mut table = Array2::<f64>::zeros((BAGS, ITEMS));
                for bag in 0..BAGS {
                    for _ in 0..5 * self.size(bag) {
                        table[(bag, (random.whole(0..8) + 4 * (bag % 3)) % ITEMS)] += 1.0;
                    }
                }
                let items = positions(ITEMS, matches!(order, Order::Points | Order::Columns));
                let table = table.select(Axis(0), &bags).select(Axis(1), &items);
                let options = naming("item_names", named("item", &items));
                lab.0.count_bags(Counts::Dense((&table).into()), ItemSpace::Identity, &options).unwrap()
            }
            Data::KernelRows => {
                let places = |seed| Random::new(seed).matrix(BAGS, 1) * 0.4;
                let (own, training, columns) =
                    (places(seed), places(TRAINING_SEED), positions(BAGS, order == Order::Columns));
                let kernel = Array2::from_shape_fn((BAGS, BAGS), |(row, column)| {
                    let (i, j) = (bags[row], columns[column]);
                    (-(level(i) + own[(i, 0)] - level(j) - training[(j, 0)]).abs()).exp()
                });
                let names = named(&format!("patient-{TRAINING_SEED}-"), &columns);
                Cloud::new(kernel, &[1; BAGS]).bags_with(&lab.0, &naming("feature_names", names))
            }
        }
    }
}
