//! The work on a bags × bags matrix, which follows the pair sums, can be cancelled too.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use distkern::{Context, ErrorKind, Kernel, Options};

use crate::common::{Random, assert_refused};
use crate::options;

/// Cancels at the third report that the pair sums are done.
fn after_the_sums(options: Options) -> Options {
    let reports = AtomicUsize::new(0);
    options.on_progress(move |progress| {
        if progress.fraction == 1.0 && reports.fetch_add(1, Ordering::Relaxed) >= 2 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })
}

#[test]
fn the_spectrum_and_the_loss_of_many_bags() {
    let context = Context::new(&options!()).unwrap();
    let (bags, kernel) = (Random::new(1).cloud(&[1; 2500], 2).bags(&context), Kernel::gaussian(1.0).unwrap());
    let spectrum = context.diagnostics(&kernel, &kernel, &bags, &after_the_sums(options!()));
    assert_refused(spectrum, ErrorKind::Cancelled, &[]);

    let costly: Kernel = ["student(1, 1.5)"; 16].join("+").parse().unwrap();
    for (outer, logdet) in [(&kernel, 0.01), (&costly, 0.0)] {
        let loss =
            context.entropy_loss(&kernel, outer, &bags, false, &after_the_sums(options!(logdet = logdet)));
        assert_refused(loss, ErrorKind::Cancelled, &[]);
    }
}
