//! Turns the caller's options into a complete set, which the encoder keeps for resuming and refitting.

use crate::bags::Bags;
use crate::kernel::Kernel;
use crate::runtime::{Options, Result, Settings, ensure};

/// A table on up to this many items in use trains exactly. Such a step takes time quadratic in the items.
const MOST_EXACT_ITEMS: usize = 1024;

/// The defaults of a network, of a table, and the first paper's settings for each.
#[rustfmt::skip]
const DEFAULTS: [(&str, [f64; 4]); 6] = [
    ("outputs",       [10.0,  32.0,   10.0,   32.0]),
    ("steps",         [200.0, 2000.0, 200.0,  2000.0]),
    ("learning_rate", [0.002, 0.02,   0.0005, 0.0005]),
    ("batch_bags",    [32.0,  50.0,   32.0,   50.0]),
    ("batch_points",  [32.0,  10.0,   200.0,  20.0]),
    ("logdet",        [0.01,  0.001,  0.01,   0.01]),
];
/// Between points and between bags, for a network and for a table.
const BANDWIDTHS: [[f64; 2]; 2] = [[1.0, 0.316], [1.0, 0.45]];

/// The options with every `auto` decided. `batch_points` stays unset for a table that trains exactly.
/// Completing complete options changes nothing, unless the bags have too many items to train exactly.
pub(super) fn complete(settings: Settings, bags: &Bags) -> Result<Options> {
    let table = match settings.choice("encoder") {
        "auto" => bags.tally().is_some(),
        kind => kind == "table",
    };
    if table {
        ensure!(bags.tally().is_some(), Argument, "a table encoder needs count bags; points take a network");
        for name in ["hidden", "transform"] {
            ensure!(
                !settings.is_set(name),
                Option,
                "a table encoder has no \"{name}\"; that is for a network"
            );
        }
    } else {
        bags.require_coordinates("a network encoder")?;
    }
    let mut options = settings.given();
    let paper = settings.choice("preset") == "paper";
    options.remove("when_stopped");
    options.set("encoder", if table { "table" } else { "network" })?;
    let exact = table && !settings.is_set("batch_points") && bags.census()?.items.len() <= MOST_EXACT_ITEMS;
    let default = |column: &[f64; 4]| column[usize::from(table) + 2 * usize::from(paper)];
    let number = |wanted: &str| {
        let column = &DEFAULTS.iter().find(|(name, _)| *name == wanted).expect("the option has defaults").1;
        if settings.is_set(wanted) { settings.number(wanted) } else { default(column) }
    };
    for (name, _) in DEFAULTS {
        let unused = (name == "batch_points" && exact)
            || (name == "logdet" && settings.choice("objective") == "variance");
        if !unused {
            options.set(name, number(name))?;
        }
    }

    let points_per_bag =
        if exact { bags.point_count() as f64 / bags.len() as f64 } else { number("batch_points") };
    let sample_sizes = [number("batch_bags").min(bags.len() as f64) * points_per_bag, bags.len() as f64];
    for (level, (name, width)) in
        [("kernel", "bandwidth"), ("outer", "outer_bandwidth")].into_iter().enumerate()
    {
        let kernel: Kernel = settings.choice(name).parse()?;
        let bandwidth = if settings.is_set(width) {
            ensure!(
                !kernel.is_fitted(),
                Option,
                "the kernel {kernel} lacks no bandwidth; leave out \"{width}\""
            );
            settings.number(width)
        } else if paper {
            (10.0 * nearest_neighbour_distance(sample_sizes[level], number("outputs"))).sqrt()
        } else {
            BANDWIDTHS[usize::from(table)][level]
        };
        options.remove(width);
        options.set(name, kernel.fitted_with(bandwidth)?.to_string().as_str())?;
    }
    Ok(options)
}

/// The mean distance to the nearest neighbour among `count` uniform points on the unit sphere in `dim`
/// dimensions: the integral over r of the chance that no other point is within r.
fn nearest_neighbour_distance(count: f64, dim: f64) -> f64 {
    const NODES: usize = 1 << 14;
    // Angles are π t², which concentrates the nodes near 0, where the neighbours of many points lie.
    let nodes = || (0..NODES).map(|node| (node as f64 + 0.5) / NODES as f64);
    let angle = |t: f64| std::f64::consts::PI * t * t;
    let area = |t: f64| angle(t).sin().powf(dim - 2.0) * t;
    let (total, mut cap_area): (f64, f64) = (nodes().map(area).sum(), 0.0);
    let chords = nodes().map(|t| {
        let survival = (1.0 - (cap_area + 0.5 * area(t)) / total).max(0.0).powf(count - 1.0);
        cap_area += area(t);
        survival * (0.5 * angle(t)).cos() * std::f64::consts::TAU * t / NODES as f64
    });
    chords.sum()
}
