//! Saved models: whole round trips, damaged files, and failed saves.

use distkern::{Bags, ErrorKind, Labels, Model, Options, Persist};

use crate::cohort::{Lab, graded};
use crate::common::{Random, assert_refused};
use crate::options;

/// Small models that between them use every saved entry, and bags for them to predict.
fn models(lab: &Lab) -> (Vec<Model>, Bags) {
    let (cloud, spreads) = graded(1, 8, 4);
    let bags =
        cloud.bags_with(&lab.0, &options!(feature_names = crate::common::names(&["größe", "a,\"b\""])));
    let bags =
        lab.0.with_covariate(&bags, "site", &Labels::texts((0..8).map(|bag| ["x", "y"][bag / 4]))).unwrap();
    let (values, classes) =
        (Labels::numbers(&spreads), Labels::texts((0..8).map(|bag| ["a", "b", "c"][bag % 3])));
    let encoder = lab.0.fit_encoder(&bags, &options!(steps = 2, hidden = 3, outputs = 2)).unwrap();
    let models = vec![
        lab.fit(&bags, &values, options!(transform = "asinh", kernel = "matern32", landmark_bags = 5)),
        lab.fit(&bags, &classes, Options::new()),
        lab.fit(&bags, &values, options!(learner = "smoother", method = "fisher", components = 2)),
        lab.0.fit_model(&bags, &classes, Some(&encoder), &options!(learner = "ridge")).unwrap(),
    ];
    (models, bags)
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let (content, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(content).to_le_bytes();
    bytes
}

#[test]
fn a_loaded_model_is_the_same_model() {
    let lab = Lab::new();
    let (models, bags) = models(&lab);
    let loaded_bags = Bags::from_bytes(&bags.to_bytes().unwrap()).unwrap();
    for model in models {
        let bytes = model.to_bytes().unwrap();
        let loaded = Model::from_bytes(&bytes).unwrap();
        assert_eq!((loaded.describe(), loaded.to_bytes().unwrap()), (model.describe(), bytes));
        for kind in ["novelty", if model.classes().is_some() { "prob" } else { "interval" }] {
            assert_eq!(lab.predict(&loaded, &loaded_bags, kind), lab.predict(&model, &bags, kind));
        }
    }
}

#[test]
fn every_flipped_byte_and_every_cut_is_noticed() {
    let bytes = models(&Lab::new()).0[0].to_bytes().unwrap();
    for position in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[position] ^= 1 << (position % 8);
        assert_refused(Model::from_bytes(&flipped), ErrorKind::Format, &[]);
        assert_refused(Model::from_bytes(&bytes[..position]), ErrorKind::Format, &["cut short"]);
    }
    assert_refused(Bags::from_bytes(&bytes), ErrorKind::Format, &["\"model\""]);
    let (mut newer, mark) = (bytes.clone(), br#"version\":"#);
    newer[bytes.windows(mark.len()).position(|window| window == mark).unwrap() + mark.len()] = b'9';
    assert_refused(Model::from_bytes(&with_checksum(newer)), ErrorKind::Format, &["version 9", "newer"]);
}

#[test]
fn damage_behind_a_right_checksum_is_refused_or_harmless() {
    let lab = Lab::new();
    let (models, bags) = models(&lab);
    let (mut random, mut refused) = (Random::new(2), 0);
    for bytes in models.iter().map(|model| model.to_bytes().unwrap()) {
        for _ in 0..1000 {
            let mut damaged = bytes.clone();
            let position = random.whole(0..bytes.len());
            damaged[position] = if damaged[position].is_ascii_digit() {
                b'0' + random.whole(0..10) as u8
            } else {
                random.whole(0..256) as u8
            };
            let outcome = Model::from_bytes(&with_checksum(damaged))
                .and_then(|model| lab.0.predict(&model, &bags, &Options::new()));
            refused += usize::from(outcome.is_err());
            assert!(outcome.iter().all(|predictions| predictions.nrows() == 8));
        }
    }
    assert!(refused > 500);
}

#[test]
fn saving_replaces_a_file_whole_and_leaves_nothing_else() {
    let (folder, (models, _)) = (tempfile::tempdir().unwrap(), models(&Lab::new()));
    let path = folder.path().join("модель.safetensors");
    models[0].save(&path).unwrap();
    models[1].save(&path).unwrap();
    let mut expected = models[1].describe().entries().to_vec();
    expected.retain(|(name, _)| !["names", "observed"].contains(name));
    assert_eq!(Model::load(&path).unwrap().describe().entries(), expected);
    assert_refused(models[0].save(folder.path()), ErrorKind::Io, &["not a regular file"]);
    assert_refused(models[0].save(folder.path().join("absent/model")), ErrorKind::Io, &["absent"]);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_million_long_bag_names_are_saved() {
    let (folder, count) = (tempfile::tempdir().unwrap(), 1_000_000);
    let names: Vec<String> = (0..count).map(|bag| format!("{bag:x>100}")).collect();
    let bags =
        Random::new(3).cloud(&vec![1; count], 1).bags_with(&Lab::new().0, &options!(bag_names = names));
    bags.save(folder.path().join("bags")).unwrap();
    assert!(
        Bags::load(folder.path().join("bags"))
            .unwrap()
            .names()
            .is_some_and(|names| Some(names) == bags.names())
    );
}
