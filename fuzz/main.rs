//! libFuzzer on the loader or on the options, as `DISTKERN_FUZZ` says. The checks are those of tests/robustness.
#![no_main]
#![allow(dead_code, reason = "the test suite uses the rest of its modules")]

#[path = "../tests/robustness/capped.rs"]
mod capped;
#[path = "../tests/common/mod.rs"]
mod common;
#[path = "../tests/robustness/document.rs"]
mod document;
#[path = "../tests/robustness/forgery.rs"]
mod forgery;
#[path = "../tests/robustness/saved.rs"]
mod saved;
#[path = "../tests/robustness/scripts.rs"]
mod scripts;

use std::time::Duration;

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

enum Target {
    Loader(forgery::Forger),
    Options(scripts::Stage),
}

thread_local! {
    static TARGET: Target = match std::env::var("DISTKERN_FUZZ").as_deref() {
        Ok("loader") => Target::Loader(forgery::Forger::new()),
        Ok("options") => Target::Options(scripts::Stage::new()),
        _ => panic!("set DISTKERN_FUZZ to loader or options"),
    };
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    TARGET.with(|target| match target {
        // Changes to a file that does not load would seldom get further.
        Target::Loader(forger) if !forger.try_file(bytes) => Corpus::Reject,
        Target::Loader(_) => Corpus::Keep,
        Target::Options(stage) => {
            stage.try_script(&String::from_utf8_lossy(bytes), Duration::from_millis(20));
            Corpus::Keep
        }
    })
});

// Three changes in four know the structure, and the fourth is libFuzzer's own, to any bytes.
fuzz_mutator!(|room: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = common::Random::new(seed.into());
    let changed = TARGET.with(|target| match target {
        _ if seed.is_multiple_of(4) => None,
        Target::Loader(forger) => forger.forge(&room[..size], &mut random),
        Target::Options(stage) => {
            let script = if random.whole(0..20) == 0 { &[] } else { &room[..size] };
            Some(stage.extend(&String::from_utf8_lossy(script), &mut random).into_bytes())
        }
    });
    match changed.filter(|changed| changed.len() <= most) {
        Some(changed) => {
            room[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(room, size, most),
    }
});
