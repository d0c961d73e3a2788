//! A model's file is for sharing, so it holds no ids, labels or fitted values, and no points of large bags.

use std::collections::HashSet;

use distkern::ndarray::{Array2, s};
use distkern::{ErrorKind, Labels, Model, Options, Persist};
use safetensors::tensor::{Dtype, SafeTensors};

use crate::cohort::{Lab, score_type};
use crate::common::{Cloud, Random, assert_refused};
use crate::options;

const BAGS: usize = 24;

fn file(model: &Model) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("model")).unwrap();
    std::fs::read(folder.path().join("model")).unwrap()
}

/// The numbers of all arrays, one after another.
fn numbers(bytes: &[u8]) -> Vec<f64> {
    let mut numbers = Vec::new();
    for (name, array) in SafeTensors::deserialize(bytes).unwrap().tensors() {
        let data = array.data();
        match array.dtype() {
            Dtype::F64 => numbers.extend(data.as_chunks().0.iter().map(|&own| f64::from_le_bytes(own))),
            Dtype::F32 => {
                numbers.extend(data.as_chunks().0.iter().map(|&own| f64::from(f32::from_le_bytes(own))))
            }
            Dtype::U64 => {
                numbers.extend(data.as_chunks().0.iter().map(|&own| u64::from_le_bytes(own) as f64))
            }
            _ => assert!(name == "texts" || name == "checksum", "{name} was not searched"),
        }
    }
    numbers
}

/// How many of `rows` occur among the numbers, to single precision.
fn rows_found(bytes: &[u8], rows: &Array2<f64>) -> usize {
    let rounded = |values: &[f64]| values.iter().map(|&value| (value as f32).to_bits()).collect::<Vec<u32>>();
    let numbers = rounded(&numbers(bytes));
    let runs: HashSet<&[u32]> = numbers.windows(rows.ncols()).collect();
    rows.rows().into_iter().filter(|row| runs.contains(&rounded(&row.to_vec())[..])).count()
}

/// Bags whose first feature follows their value, and those values.
fn cohort(size: usize) -> (Cloud, Array2<f64>) {
    let mut random = Random::new(1);
    let values = random.matrix(BAGS, 1);
    let cloud = random.cloud(&[size; BAGS], 4);
    (cloud.map(|bag, _, column, value| if column == 0 { value + values[(bag, 0)] } else { value }), values)
}

#[test]
fn a_file_holds_no_ids_labels_or_fitted_values() {
    let lab = Lab::new();
    for (size, classifies) in [(15, false), (15, true), (110, false), (110, true)] {
        let (cloud, values) = cohort(size);
        let ids: Vec<String> = (0..BAGS).map(|bag| format!("donor-{bag}")).collect();
        let bags = cloud.bags_with(&lab.0, &options!(bag_names = ids));
        let (labels, observed) = if classifies {
            // One class number gives nothing away, so the whole run of them is looked for.
            (
                Labels::flags(values.iter().map(|&value| value > 0.0)),
                values.t().mapv(|value| f64::from(value > 0.0)),
            )
        } else {
            (Labels::matrix(values.view()), values)
        };
        let model = lab.fit(&bags, &labels, Options::new());
        let (whole, shared) = (model.to_bytes().unwrap(), file(&model));
        let has_ids = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains("donor-");
        assert!(has_ids(&whole) && !has_ids(&shared));
        assert_eq!((rows_found(&whole, &observed), rows_found(&shared, &observed)), (observed.nrows(), 0));
        for held_out in [false, true] {
            let fitted = model
                .training_predictions(&options!(type = score_type(&model), held_out = held_out))
                .unwrap();
            // Two classes share one stored score, which is the difference of theirs or its half.
            let stored =
                |bytes| [1.0, 2.0].map(|factor| rows_found(bytes, &(&fitted.slice(s![.., -1..]) * factor)));
            assert!(
                stored(&whole).contains(&BAGS) && stored(&shared) == [0, 0],
                "{:?}",
                (stored(&whole), stored(&shared))
            );
        }

        let loaded = Model::from_bytes(&shared).unwrap();
        assert_eq!(
            lab.predict(&loaded, &bags, score_type(&model)),
            lab.predict(&model, &bags, score_type(&model))
        );
        assert_refused(
            loaded.training_predictions(&Options::new()),
            ErrorKind::Argument,
            &["holds no labels"],
        );
        assert!(
            loaded.describe().texts("names").is_none() && loaded.describe().numbers("observed").is_none()
        );
    }
}

#[test]
fn a_file_holds_no_points_once_bags_average_100() {
    let lab = Lab::new();
    let found = |size: usize, options: Options| {
        let (cloud, values) = cohort(size);
        rows_found(&file(&lab.fit(&lab.bags(&cloud), &Labels::matrix(values.view()), options)), &cloud.points)
    };
    assert_eq!(found(100, Options::new()), 0);
    // With no transform to disguise them, the search is sure to see any points that are kept.
    assert_eq!(found(100, options!(transform = "none")), 0);
    assert_eq!(found(99, options!(transform = "none")), 99 * BAGS);
}
