//! Short seeded runs of the two fuzzers. `make fuzz` runs them for long, guided by coverage.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use distkern::ErrorKind;

use crate::common::{Random, assert_refused};
use crate::document::Document;
use crate::forgery::Forger;
use crate::saved::{Saved, files};
use crate::scripts::{Stage, pick};

#[test]
fn forged_files_are_refused_or_harmless() {
    let (forger, mut loaded, mut failed) = (Forger::new(), 0, Vec::new());
    for seed in 0..6000 {
        let mut random = Random::new(seed);
        let Some(bytes) = forger.forge(pick::<Vec<u8>>(&mut random, &forger.originals), &mut random) else {
            continue;
        };
        match catch_unwind(AssertUnwindSafe(|| forger.try_file(&bytes))) {
            Ok(did_load) => loaded += usize::from(did_load),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?}");
    assert!((1000..5000).contains(&loaded), "{loaded} loaded");
}

#[test]
fn any_options_are_refused_or_harmless() {
    let (stage, mut succeeded, mut failed) = (Stage::new(), 0, Vec::new());
    for seed in 0..1000 {
        let mut random = Random::new(seed);
        let script =
            (0..random.whole(2..6)).fold(String::new(), |script, _| stage.extend(&script, &mut random));
        match catch_unwind(AssertUnwindSafe(|| stage.try_script(&script, Duration::from_millis(20)))) {
            Ok(did_succeed) => succeeded += usize::from(did_succeed),
            Err(_) => failed.push(script),
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
    assert!((100..900).contains(&succeeded), "{succeeded} succeeded");
}

#[test]
fn an_encoder_that_does_not_say_its_kind_is_refused() {
    let mut document = Document::read(&files(1)["encoder-network"]).unwrap();
    document.header.texts.get_mut("options").unwrap().retain(|name| name != "encoder");
    assert_refused(Saved::load(&document.write().unwrap()), ErrorKind::Format, &["option.encoder"]);
}
