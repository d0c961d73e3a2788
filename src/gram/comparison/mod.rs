//! Distances between bags that are not the set kernel's, behind one fitted type.

mod fisher;
mod hausdorff;
mod mixture;
mod saving;
mod scores;
mod sliced;
mod sorting;
mod transport;

use ndarray::Array2;

pub(crate) use mixture::Mixture;

use crate::bags::{Bags, median, median_distance};
use crate::engine::Engine;
use crate::kernel::Kernel;
use crate::runtime::memory::{self, flat_mut};
use crate::runtime::{Dimension, GoOn, Job, Report, Result, Settings, ensure, error};

/// Each method, and the option that no other method takes.
const METHODS: [(&str, Option<&str>); 5] = [
    ("sliced_wasserstein1", Some("directions")),
    ("sliced_wasserstein2", Some("directions")),
    ("fisher", Some("components")),
    ("density", Some("width")),
    ("hausdorff", None),
];

/// A distance between bags, with all that it chose from data. `docs/kernels.md` defines the methods.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub(crate) method: Method,
    pub(crate) dim: usize,
    pub(crate) features: Option<Vec<String>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Method {
    /// A unit vector in each row. The order is 2 if `quadratic`, else 1.
    Sliced {
        directions: Array2<f64>,
        quadratic: bool,
    },
    Fisher(Mixture),
    /// The standard deviation of the Gaussian that smooths each point.
    Density {
        width: f64,
    },
    Hausdorff,
}

/// The settings of the methods, each of which uses at most one of the first three.
#[derive(Clone)]
pub(crate) struct ComparisonOptions {
    directions: usize,
    components: usize,
    pub(crate) width: Option<f64>,
    seed: u64,
}

impl ComparisonOptions {
    pub(crate) fn new(settings: Settings) -> Self {
        Self {
            directions: settings.count("directions"),
            components: settings.count("components"),
            width: settings.numbers("width").map(|given| given[0]),
            seed: settings.number("seed") as u64,
        }
    }

    /// The options of `method`, which must be known, and must not be given those of another.
    pub(crate) fn for_method(method: &str, settings: Settings) -> Result<Self> {
        let (_, own_option) = METHODS.iter().find(|(name, _)| *name == method).ok_or_else(|| {
            let names = METHODS.map(|(name, _)| name).join(", ");
            error!(Argument, "there is no comparison \"{method}\"; there are {names}")
        })?;
        for option in METHODS.iter().filter_map(|(_, option)| *option) {
            let is_unused = Some(option) != *own_option && settings.is_set(option);
            ensure!(!is_unused, Option, "the method {method} does not use the option \"{option}\"");
        }
        Ok(Self::new(settings))
    }
}

impl Comparison {
    pub(crate) fn fit(
        engine: Engine,
        bags: &Bags,
        method: &str,
        options: &ComparisonOptions,
    ) -> Result<Self> {
        bags.require_coordinates(&format!("the method {method}"))?;
        let (job, seed) = (engine.job, options.seed);
        let method = match method {
            "fisher" => Method::Fisher(Mixture::fit(job, bags, options.components, seed)?),
            "density" => Method::Density { width: options.width.map_or_else(|| scott_width(job, bags), Ok)? },
            "hausdorff" => Method::Hausdorff,
            _ => Method::Sliced {
                directions: sliced::directions(options.directions, bags.dim(), seed)?,
                quadratic: method == "sliced_wasserstein2",
            },
        };
        Ok(Self { method, dim: bags.dim(), features: bags.feature_names().map(<[String]>::to_vec) })
    }

    /// The method.
    pub fn name(&self) -> &'static str {
        match self.method {
            Method::Sliced { quadratic: false, .. } => "sliced_wasserstein1",
            Method::Sliced { quadratic: true, .. } => "sliced_wasserstein2",
            Method::Fisher(_) => "fisher",
            Method::Density { .. } => "density",
            Method::Hausdorff => "hausdorff",
        }
    }

    /// The method, the features, and all that was chosen from data. Matrices are given row after row.
    pub fn describe(&self) -> Report {
        let mut report = Report::default();
        report.add_texts("method", [self.name()]);
        report.add_count("dim", self.dim);
        report.add_names("features", self.features.as_deref());
        self.add_settings(&mut report);
        let by_feature = |name, len| {
            [Dimension::new(name, len, None), Dimension::new("feature", self.dim, self.features.as_deref())]
        };
        match &self.method {
            Method::Sliced { directions, .. } => {
                report.add_array(
                    "direction_vectors",
                    &by_feature("direction", directions.nrows()),
                    directions.iter().copied(),
                );
            }
            Method::Fisher(mixture) => {
                let shape = by_feature("component", mixture.weights.len());
                report.add_array("component_weights", &shape[..1], mixture.weights.iter().copied());
                report.add_array("component_means", &shape, mixture.means.iter().copied());
                report.add_array("component_deviations", &shape, mixture.deviations.iter().copied());
            }
            Method::Density { .. } | Method::Hausdorff => {}
        }
        report
    }

    /// Adds the value of the method's own option.
    pub(crate) fn add_settings(&self, report: &mut Report) {
        match &self.method {
            Method::Sliced { directions, .. } => report.add_count("directions", directions.nrows()),
            Method::Fisher(mixture) => report.add_count("components", mixture.weights.len()),
            Method::Density { width } => report.add_numbers("width", [*width]),
            Method::Hausdorff => {}
        }
    }

    /// The D for which exp(−D/2σ²) is the method's kernel, between `a` and `b` or within `a`.
    pub(crate) fn squared_distances(
        &self,
        engine: Engine,
        a: &Bags,
        b: Option<&Bags>,
    ) -> Result<Array2<f64>> {
        let matched = |bags: &Bags| bags.matched(self.features.as_deref(), self.dim, "the comparison");
        let (a, b) = (matched(a)?, b.map(matched).transpose()?);
        let (a, b) = (&a, b.as_ref());
        let distances = match &self.method {
            Method::Sliced { directions, quadratic } => {
                sliced::distances(engine, directions, *quadratic, a, b)
            }
            Method::Fisher(mixture) => fisher::distances(engine.job, mixture, a, b),
            Method::Density { width } => super::squared_distances(
                engine,
                &Kernel::gaussian(std::f64::consts::SQRT_2 * width)?,
                a,
                b,
                false,
            ),
            Method::Hausdorff => hausdorff::distances(engine.job, a, b),
        }?;
        ensure!(
            distances.iter().all(|distance| distance.is_finite()),
            Data,
            "the {} distance overflows on these points; rescale them",
            self.name()
        );
        Ok(distances)
    }

    /// Turns [`Self::squared_distances`] into the distances that the method is named for.
    pub(crate) fn roots(&self, squared: Array2<f64>) -> Array2<f64> {
        match self.method {
            Method::Sliced { quadratic: false, .. } => squared,
            _ => squared.mapv_into(f64::sqrt),
        }
    }
}

/// Scott's rule for a bag of the median size, with the spread taken from the median distance.
fn scott_width(job: &Job, bags: &Bags) -> Result<f64> {
    // Beyond this the rule gives a width at which no two points overlap.
    const MOST_DIMENSIONS: usize = 8;
    let dim = bags.dim().min(MOST_DIMENSIONS) as f64;
    let effective_size = |bag| bags.rows_of(bag).map(|row| row.weight * row.weight).sum::<f64>().recip();
    let size = median(&mut (0..bags.len()).map(effective_size).collect::<Vec<f64>>());
    let width = median_distance(job, bags)? / (2.0 * dim).sqrt() * size.powf(-1.0 / (dim + 4.0));
    ensure!(
        (1e-99..=1e99).contains(&width),
        Data,
        "the points are too close or too far apart for a width ({width:e}); rescale them"
    );
    Ok(width)
}

/// `entry` for each of `rows` bags against each of `columns`, or against each other one. `entry` may stop early.
fn pairwise(
    job: &Job,
    rows: usize,
    columns: Option<usize>,
    entry: impl Fn(usize, usize, GoOn) -> f64 + Sync,
) -> Result<Array2<f64>> {
    let width = columns.unwrap_or(rows);
    let mut matrix = memory::matrix(rows, width, "the distances")?;
    let task_size = (matrix.len() / (64 * job.threads())).clamp(1, 256);
    let tasks = flat_mut(&mut matrix).chunks_mut(task_size).enumerate();
    job.run_tasks(
        tasks,
        || (),
        |(), (task, values), go_on| {
            for (at, value) in (task * task_size..).zip(values) {
                if columns.is_some() || at % width < at / width {
                    *value = entry(at / width, at % width, go_on);
                }
            }
        },
    )?;
    if columns.is_none() {
        crate::engine::add_transpose(job, &mut matrix)?;
    }
    Ok(matrix)
}
