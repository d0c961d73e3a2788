//! What a search will try: the learner, the reference bags and the outer kernels.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::kernel::{Family, Kernel};
use crate::model::geometry::{Outer, Training};
use crate::model::target::Target;
use crate::runtime::{Result, Settings, ensure};

/// The learners' time grows faster than the square of the bags, so above this many the default is ridge
/// within the span of landmark bags.
const MOST_BAGS_WITHOUT_LANDMARKS: usize = 3_000;
/// The other learners hold several bags × bags matrices.
pub(in crate::model) const MOST_BAGS_IN_A_SQUARE: usize = 10_000;
const DEFAULT_LANDMARK_BAGS: usize = 1_000;
/// Multiples of the median distance between bags.
const OUTER_BANDWIDTHS: [f64; 3] = [2.0, 1.0, 0.5];
const SMOOTHER_BANDWIDTHS: [f64; 10] = [1.0, 0.7, 0.5, 0.35, 0.25, 0.18, 0.125, 0.09, 0.06, 0.03];
const COVARIATE_WEIGHTS: [f64; 3] = [0.1, 1.0, 10.0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::model) enum Learner {
    Ridge,
    Svm,
    Smoother,
}

impl Learner {
    pub(in crate::model) fn named(name: &str) -> Option<Self> {
        [Self::Ridge, Self::Svm, Self::Smoother].into_iter().find(|learner| learner.name() == name)
    }

    pub(in crate::model) fn choose(target: &Target, bags: usize, settings: Settings) -> Result<Self> {
        let classes = target.classes().is_some();
        let method = settings.choice("method");
        let square = bags <= MOST_BAGS_IN_A_SQUARE && !settings.is_set("landmark_bags");
        let quick = square && (bags <= MOST_BAGS_WITHOUT_LANDMARKS || method == "precomputed");
        let learner = Self::named(settings.choice("learner")).unwrap_or(match method {
            "density" | "hausdorff" => Self::Smoother,
            _ if classes && settings.is_set("cost") => Self::Svm,
            _ if classes && quick && !settings.is_set("penalty") => Self::Svm,
            _ => Self::Ridge,
        });
        let name = learner.name();
        ensure!(
            classes || learner != Self::Svm,
            Option,
            "the SVM only classifies; a regression uses learner \"ridge\""
        );
        ensure!(
            method != "hausdorff" || learner == Self::Smoother,
            Option,
            "the Hausdorff distance gives no definite kernel, so it needs learner \"smoother\""
        );
        for option in ["penalty", "cost"] {
            ensure!(
                learner.parameter() == Some(option) || !settings.is_set(option),
                Option,
                "learner \"{name}\" does not use \"{option}\""
            );
        }
        ensure!(
            learner == Self::Ridge || !settings.is_set("landmark_bags"),
            Option,
            "learner \"{name}\" does not use \"landmark_bags\""
        );
        ensure!(
            learner == Self::Ridge || square,
            Memory,
            "learner \"{name}\" takes at most {MOST_BAGS_IN_A_SQUARE} bags, not {bags}; \"ridge\" takes more"
        );
        Ok(learner)
    }

    pub(in crate::model) fn name(self) -> &'static str {
        match self {
            Self::Ridge => "ridge",
            Self::Svm => "svm",
            Self::Smoother => "smoother",
        }
    }

    pub(in crate::model) fn parameter(self) -> Option<&'static str> {
        match self {
            Self::Ridge => Some("penalty"),
            Self::Svm => Some("cost"),
            Self::Smoother => None,
        }
    }
}

/// The sorted positions of the landmark bags, if a method whose time is cubic in the bags should use some.
pub(in crate::model) fn landmark_bags(bags: usize, settings: Settings) -> Result<Option<Vec<usize>>> {
    let asked = settings.numbers("landmark_bags").map(|count| count[0] as usize);
    if settings.choice("method") == "precomputed" {
        ensure!(asked.is_none(), Option, "a precomputed kernel does not use \"landmark_bags\"");
        return Ok(None);
    }
    let count = asked
        .or((bags > MOST_BAGS_WITHOUT_LANDMARKS).then_some(DEFAULT_LANDMARK_BAGS))
        .filter(|&count| count < bags);
    Ok(count.map(|count| {
        let mut chosen = rand::seq::index::sample(
            &mut ChaCha8Rng::seed_from_u64(settings.number("seed") as u64),
            bags,
            count,
        )
        .into_vec();
        chosen.sort_unstable();
        chosen
    }))
}

impl Outer {
    pub(in crate::model) fn new(kernel: Kernel, covariate_weight: f64, training: &Training) -> Result<Self> {
        kernel.check_outer()?;
        let needs_products =
            kernel.terms().any(|term| !term.family.is_radial() && term.family != Family::LINEAR);
        ensure!(
            !(needs_products && training.scales.by_distance),
            Option,
            "the outer kernel {kernel} needs inner products, but this method gives distances"
        );
        let floor =
            if Self::takes_negative_distances(&kernel) { -2.0 * training.scales.largest_bias } else { 0.0 };
        Ok(Self { kernel, covariate_weight, floor })
    }
}

/// The option `outer`, with any missing bandwidth at each of the given or default values. Linear ones come first.
pub(super) fn outer_kernels(learner: Learner, training: &Training, settings: Settings) -> Result<Vec<Outer>> {
    let scales = training.scales;
    let given = settings.numbers("outer_bandwidth");
    let templates = match settings.texts("outer").filter(|_| settings.is_set("outer")) {
        Some(texts) => texts.iter().map(|text| text.parse()).collect::<Result<Vec<Kernel>>>()?,
        None if learner == Learner::Smoother || given.is_some() => vec!["gaussian".parse()?],
        None if scales.precomputed => vec![Kernel::linear()],
        None => vec![Kernel::linear(), "gaussian".parse()?],
    };
    ensure!(
        !scales.precomputed || templates == [Kernel::linear()],
        Option,
        "a precomputed kernel takes no outer kernel, and no smoother"
    );
    ensure!(
        given.is_none() || !templates.iter().all(Kernel::is_fitted),
        Option,
        "the outer kernel has no bandwidth for \"outer_bandwidth\" to set"
    );
    let radial = |kernel: &Kernel| kernel.terms().all(|term| term.family.is_radial());
    ensure!(
        learner != Learner::Smoother || templates.iter().all(radial),
        Option,
        "the smoother needs an outer kernel that falls with distance"
    );

    let has_covariates = training.all.rows.covariates.ncols() > 0;
    let mut outers = Vec::new();
    for &weight in if has_covariates { &COVARIATE_WEIGHTS[..] } else { &[0.0] } {
        let unit = (scales.typical_distance * (1.0 + weight)).sqrt();
        let (multiples, narrowest) = match learner {
            Learner::Smoother => (&SMOOTHER_BANDWIDTHS[..], 0.0),
            _ => (&OUTER_BANDWIDTHS[..], scales.narrowest_outer()),
        };
        let bandwidths = given
            .clone()
            .unwrap_or_else(|| multiples.iter().map(|multiple| narrowest.max(multiple * unit)).collect());
        for template in &templates {
            for &bandwidth in &bandwidths {
                let outer = Outer::new(template.fitted_with(bandwidth)?, weight, training)?;
                outers.push(if learner == Learner::Smoother { Outer { floor: 0.0, ..outer } } else { outer });
            }
        }
    }
    outers.dedup();
    outers.sort_by_key(|outer| outer.kernel != Kernel::linear());
    Ok(outers)
}
