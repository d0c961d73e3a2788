//! Bags that are borrowed, or come from a reader, against the same bags copied.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use distkern::half::f16;
use distkern::ndarray::{Array2, Axis, ShapeBuilder, s};
use distkern::{Bags, ErrorKind, Grouping, Kernel, Labels, Lender, Options, Persist, Points, Report, Slot};

use crate::cohort::{Lab, odd};
use crate::common::{Random, assert_refused, gap, names};
use crate::options;

struct Matrices<T>(Arc<Vec<Array2<T>>>);

impl<T: Send + Sync> Lender for Matrices<T>
where
    for<'a> &'a Array2<T>: Into<Points<'a>>,
{
    fn count(&self) -> usize {
        self.0.len()
    }

    fn matrix(&self, index: usize) -> Points<'_> {
        (&self.0[index]).into()
    }
}

const BAGS: usize = 16;

/// More values than one batch holds, in bags of many sizes. Every second matrix is column-major, and is wider in its
/// first feature.
static LARGE: LazyLock<Arc<Vec<Array2<f16>>>> = LazyLock::new(|| {
    let mut random = Random::new(1);
    let bag = |bag: usize| {
        let shape = (16_000 + 8_000 * (bag / 2), 32).set_f(bag % 2 == 1);
        let spread = |column| if column == 0 && bag % 2 == 1 { 1.5 } else { 1.0 };
        Array2::from_shape_fn(shape, |(_, column)| {
            f16::from_f32((spread(column) * (random.uniform() - 0.5)) as f32)
        })
    };
    Arc::new((0..BAGS).map(bag).collect())
});

/// The large bags from a reader, and the most times that any has been read since that was last asked.
fn counted_reader(lab: &Lab) -> (Bags, impl Fn() -> usize + use<>) {
    let reads: Arc<[AtomicUsize; BAGS]> = Arc::default();
    let (counts, thread) = (reads.clone(), std::thread::current().id());
    let read = move |bag: usize, slot: &mut Slot| {
        assert_eq!(std::thread::current().id(), thread);
        counts[bag].fetch_add(1, Relaxed);
        slot.fill(&LARGE[bag], None);
    };
    let bags = lab.0.bags_from_reader(BAGS, read, &Options::new()).unwrap();
    (bags, move || reads.iter().map(|count| count.swap(0, Relaxed)).max().unwrap())
}

fn copied(lab: &Lab, weights: Option<&[f64]>) -> Bags {
    let matrices: Vec<Points> = LARGE.iter().map(Points::from).collect();
    lab.0.bags_from_matrices(&matrices, weights, &Options::new()).unwrap()
}

/// NaN equals NaN here.
fn assert_same(first: &Report, second: &Report) {
    assert_eq!(format!("{first:?}"), format!("{second:?}"));
}

#[test]
fn a_reader_gives_the_model_of_bags_in_memory_in_few_reads() {
    let (lab, labels) = (Lab::new(), Labels::flags(odd(BAGS)));
    let (held, (read, reads)) = (copied(&lab, None), counted_reader(&lab));
    assert_eq!(reads(), 1);
    let [expected, model] = [&held, &read].map(|bags| lab.fit(bags, &labels, options!(landmarks = 32)));
    assert_eq!(reads(), 2);
    assert_eq!(model.to_bytes().unwrap(), expected.to_bytes().unwrap());
    let scores = lab.predict(&model, &read, "score");
    assert_eq!((&scores, reads()), (&lab.predict(&model, &held, "score"), 1));
    let fitted = model.training_predictions(&options!(type = "score")).unwrap();
    assert!(gap(&fitted, &scores) < 1e-6);
    assert!(odd(BAGS).iter().zip(scores.column(1)).all(|(&is_odd, &score)| is_odd == (score > 0.0)));

    let [expected, found] = [&held, &read].map(|bags| {
        let some = lab.0.subset(bags, &[15, 14, 13, 12, 11, 10, 9, 8, 7, 0]).unwrap();
        lab.0.explain(&model, &some, &Options::new()).unwrap()
    });
    assert!(found == expected && reads() == 1);

    let [expected, found] = [&held, &read].map(|bags| {
        let landmarks =
            lab.0.fit_landmarks(&Kernel::gaussian(1.0).unwrap(), bags, &options!(landmarks = 8)).unwrap();
        lab.0.embed(&landmarks, bags, &Options::new()).unwrap().value
    });
    assert_eq!((found, reads()), (expected, 2));
}

#[test]
fn all_folds_and_baselines_share_three_reads() {
    let (lab, labels) = (Lab::new(), Labels::flags(odd(BAGS)));
    let (held, (read, reads)) = (copied(&lab, None), counted_reader(&lab));
    reads();
    let [expected, found] = [&held, &read]
        .map(|bags| lab.0.cross_validate(bags, &labels, None, &options!(landmarks = 16, folds = 3)).unwrap());
    assert_same(&found, &expected);
    assert_eq!((reads(), found.numbers("auc").unwrap()[0]), (3, 1.0));
}

#[test]
fn large_bags_are_thinned_as_they_are_read() {
    let lab = Lab::new();
    let (held, (read, reads)) = (copied(&lab, None), counted_reader(&lab));
    reads();
    let sizes = Labels::numbers(&held.sizes().map(|size| size as f64).collect::<Vec<f64>>());
    let [expected, model] =
        [&held, &read].map(|bags| lab.fit(bags, &sizes, options!(landmarks = 16, landmark_bags = 10)));
    assert!(model.describe().numbers("size_cap").is_some());
    assert_eq!((model.to_bytes().unwrap(), reads()), (expected.to_bytes().unwrap(), 3));
}

#[test]
fn large_borrowed_bags_give_the_model_of_copied_ones() {
    let (lab, labels, mut random) = (Lab::new(), Labels::flags(odd(BAGS)), Random::new(2));
    let count = LARGE.iter().map(Array2::nrows).sum();
    let weights: Vec<f64> = (0..count).map(|_| (3.0 * random.uniform()).floor()).collect();
    let borrowed = lab.0.borrow_bags(Matrices(LARGE.clone()), None, Some(&weights), &Options::new()).unwrap();
    let [expected, found] = [&copied(&lab, Some(&weights)), &borrowed]
        .map(|bags| lab.fit(bags, &labels, options!(landmarks = 16)).to_bytes().unwrap());
    assert_eq!(found, expected);
}

#[test]
fn calls_that_need_all_points_refuse_a_large_reader_before_reading() {
    let (lab, kernel) = (Lab::new(), Kernel::gaussian(1.0).unwrap());
    let ((read, reads), none) = (counted_reader(&lab), Options::new());
    reads();
    let causes = ["all the points at once", "reader", "subset"];
    assert_refused(lab.0.gram(&kernel, &read, None, &none), ErrorKind::Memory, &causes);
    assert_refused(lab.0.fit_encoder(&read, &none), ErrorKind::Memory, &causes);
    assert_refused(read.to_bytes(), ErrorKind::Memory, &["saving"]);
    let exact = lab.try_fit(&read, &Labels::flags(odd(BAGS)), options!(landmarks = 0));
    assert_refused(exact, ErrorKind::Memory, &["without landmarks"]);
    assert_eq!(reads(), 0);
}

#[test]
fn borrowed_rows_are_grouped_and_cleaned_as_copied_ones_are() {
    let (lab, kernel) = (Lab::new(), Kernel::gaussian(1.0).unwrap());
    let ids: Vec<f64> = (0..240).map(|row| (row % 6) as f64).collect();
    let mut points = Random::new(3).matrix(4, 240).reversed_axes();
    points.column_mut(1).iter_mut().zip(&ids).for_each(|(label, id)| *label = id % 2.0);
    points.column_mut(2).iter_mut().zip(0..).for_each(|(time, row)| *time = f64::from(row / 10));
    let mut options = options!(bag_level_features = "drop", missing = "drop_points");
    options.set("feature_names", names(&["a", "label", "time", "b"])).unwrap();
    for storage in ["borrowed", "owned"] {
        let (grouping, lent) = (Grouping::NumberIds(&ids), Arc::new(vec![points.clone()]));
        let borrowed = lab.0.borrow_bags(Matrices(lent.clone()), Some(grouping), None, &options).unwrap();
        let held = lab.0.bags(&points, grouping, None, &options).unwrap();
        assert_eq!(borrowed.describe().texts("storage").unwrap(), [storage]);
        assert_eq!(borrowed.feature_names().unwrap(), ["a", "b"]);
        assert_eq!(borrowed.to_bytes().unwrap(), held.to_bytes().unwrap());
        assert_eq!(borrowed.to_points().unwrap(), held.to_points().unwrap());
        let [expected, found] = [&held, &borrowed]
            .map(|bags| lab.0.gram(&kernel, bags, Some(bags), &Options::new()).unwrap().value);
        assert_eq!(found, expected);

        let subset = lab.0.subset(&borrowed, &[4, 1]).unwrap();
        drop(borrowed);
        assert_eq!(Arc::strong_count(&lent), if storage == "borrowed" { 2 } else { 1 });
        assert_eq!(subset.to_points().unwrap(), lab.0.subset(&held, &[4, 1]).unwrap().to_points().unwrap());
        drop(subset);
        assert_eq!(Arc::strong_count(&lent), 1);
        points[(7, 0)] = f64::NAN;
    }
}

#[test]
fn a_readers_columns_are_matched_by_name_and_its_copies_are_found() {
    let (lab, cloud) = (Lab::new(), Random::new(4).cloud(&[30; 20], 3));
    let matrices: Vec<Array2<f64>> =
        (0..20).map(|bag| cloud.points.slice(s![cloud.rows(bag % 18), ..]).to_owned()).collect();
    let mut options = Options::new();
    options.set("feature_names", names(&["c", "a"])).unwrap();
    let chosen: Vec<Array2<f64>> = matrices.iter().map(|matrix| matrix.select(Axis(1), &[2, 0])).collect();
    let held = lab
        .0
        .bags_from_matrices(&chosen.iter().map(Points::from).collect::<Vec<_>>(), None, &options)
        .unwrap();
    let read = move |bag: usize, slot: &mut Slot| {
        let order = [0, 1, 2].map(|column| (column + bag) % 3);
        let own = names(&order.map(|column| ["a", "b", "c"][column]));
        slot.fill(&matrices[bag].select(Axis(1), &order), Some(&own));
    };
    let read = lab.0.bags_from_reader(20, read, &options).unwrap();
    assert_eq!(read.to_bytes().unwrap(), held.to_bytes().unwrap());
    let [expected, found] = [&held, &read].map(|bags| {
        lab.0.cross_validate(bags, &Labels::flags(odd(20)), None, &options!(baselines = false)).unwrap()
    });
    assert_same(&found, &expected);
    let folds = found.numbers("fold").unwrap();
    assert_eq!(folds[..2], folds[18..]);
}

#[test]
fn a_readers_faults_name_the_bag() {
    fn with(value: f64) -> Array2<f64> {
        Array2::from_shape_fn((3, 2), |place| if place == (2, 1) { value } else { 1.0 })
    }
    let (lab, mut options) = (Lab::new(), Options::new());
    options.set("bag_names", names(&["ann", "bo"])).unwrap();
    // The second bag is sound for its first `sound` reads.
    let reader = |fault: fn(&mut Slot), sound: usize| {
        let reads = AtomicUsize::new(0);
        let read = move |bag: usize, slot: &mut Slot| match bag == 1 && reads.fetch_add(1, Relaxed) >= sound {
            true => fault(slot),
            false => slot.fill(&with(2.0), None),
        };
        lab.0.bags_from_reader(2, read, &options)
    };
    type Case = (fn(&mut Slot), ErrorKind, [&'static str; 2]);
    let cases: [Case; 8] = [
        (|slot| slot.fail("no such file"), ErrorKind::Io, ["no such file"; 2]),
        (|_| (), ErrorKind::Io, ["gave no points"; 2]),
        (|slot| slot.fill(&Array2::<f64>::ones((0, 2)), None), ErrorKind::Data, ["has no points"; 2]),
        (|slot| slot.fill(&Array2::<f64>::ones((3, 5)), None), ErrorKind::Data, ["5 features"; 2]),
        (|slot| slot.fill(&Array2::<f32>::ones((3, 2)), None), ErrorKind::Data, ["is f32"; 2]),
        (
            |slot| slot.fill(&with(f64::NAN), None),
            ErrorKind::Data,
            ["row 2, column 1 is missing", "has changed"],
        ),
        (|slot| slot.fill(&with(f64::INFINITY), None), ErrorKind::Data, ["is infinite", "has changed"]),
        (
            |slot| slot.fill(&Array2::from_elem((4, 2), f64::NAN), None),
            ErrorKind::Data,
            ["row 0", "has changed"],
        ),
    ];
    for (fault, kind, [at_first, later]) in cases {
        assert_refused(reader(fault, 0), kind, &["bag \"bo\"", at_first]);
        assert_refused(reader(fault, 1).unwrap().to_points(), kind, &["bag \"bo\"", later]);
    }
}
