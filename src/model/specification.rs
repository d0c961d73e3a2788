//! A model's options, read once. The specification also settles every approximation for the whole cohort, so each
//! fold of a cross-validation fits the model that `fit_model` would.

use crate::bags::Bags;
use crate::gram::comparison::ComparisonOptions;
use crate::kernel::{Family, Kernel};
use crate::learner::{self, Cox, Learner, Ridge, Smoother, Svm};
use crate::outcome::Outcome;
use crate::runtime::{Result, Settings, ensure, error, listing};
use crate::view::{self, KINDS, Kind, ViewOptions, landmark_count};

/// Whatever holds a matrix of bags × bags takes no more.
pub(crate) const MOST_BAGS_IN_A_SQUARE: usize = 10_000;
/// Ridge costs bags × landmark bags². It has as many landmark bags, within this range, as keep that at the second number.
const LANDMARK_BAGS: [usize; 2] = [1_000, 2_000];
const RIDGE_WORK: f64 = 1.6e10;
/// A combined kernel is decomposed as one matrix of bags × outputs rows.
const MOST_COMBINED_ROWS: usize = 6_000;
/// The view of the encoded points.
const ENCODER: &str = "encoder";
/// A caller who sets one of these has chosen a kernel, and gets no other views unasked.
const KERNEL_CHOICES: [&str; 7] =
    ["method", "transform", "cofactors", "kernel", "bandwidth", "outer", "outer_bandwidth"];

#[derive(Clone)]
pub(crate) struct Specification {
    /// The first also serves novelty, the map and the tests.
    pub(crate) views: Vec<Choice>,
    pub(crate) view_options: ViewOptions,
    /// Whether the caller set the number of landmark points. Otherwise it is the most that any panel has.
    has_given_landmarks: bool,
    has_panels: bool,
    /// The most training bags that other bags are compared with.
    pub(crate) reference_bags: usize,
    pub(crate) learner: &'static dyn Learner,
    /// The values of the learner's parameter to try. `None` leaves this and the next two to the search.
    pub(crate) parameters: Option<Vec<f64>>,
    pub(crate) outers: Option<Vec<Kernel>>,
    pub(crate) outer_bandwidths: Option<Vec<f64>>,
    /// Whether the outcome weighs a view's transforms and bandwidths.
    pub(crate) select: bool,
    pub(crate) operator: Operator,
}

/// A view that was asked for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Choice {
    pub(crate) kind: &'static Kind,
    /// Whether it sees the points through the encoder.
    pub(crate) encoded: bool,
}

#[derive(Clone)]
pub(crate) enum Operator {
    Shared,
    Diagonal,
    /// With the rows a_s, one after another.
    Combined(Vec<f64>),
}

/// How the labels are to be read.
#[derive(Default)]
pub(crate) struct LabelOptions<'a> {
    pub(crate) task: Option<&'a str>,
    pub(crate) balance: bool,
    pub(crate) class_weights: Option<Vec<f64>>,
    pub(crate) weighted_classes: Option<&'a [String]>,
    /// Whether the bags are the rows of a precomputed kernel.
    pub(crate) is_kernel: bool,
}

impl<'a> LabelOptions<'a> {
    pub(crate) fn new(settings: Settings<'a>) -> Self {
        Self {
            task: settings.given_texts("task").map(|task| task[0].as_str()),
            balance: settings.is_set("balance") && settings.flag("balance"),
            class_weights: settings.given_numbers("class_weights"),
            weighted_classes: settings.texts("weighted_classes"),
            is_kernel: false,
        }
    }
}

impl Choice {
    pub(crate) fn name(&self) -> &'static str {
        if self.encoded { ENCODER } else { self.kind.name }
    }
}

/// `blends` says whether the call can combine several views.
fn views(settings: Settings, bags: &Bags, has_encoder: bool, blends: bool) -> Result<Vec<Choice>> {
    let method = view::named(settings.choice("method")).expect("each method is a view");
    let main = Choice { kind: method, encoded: has_encoder };
    let Some(names) = settings.given_texts("views") else {
        if !blends || KERNEL_CHOICES.iter().any(|name| settings.differs_from_default(name)) {
            return Ok(vec![main]);
        }
        let usual =
            KINDS.iter().filter(|kind| kind.is_default_for(bags)).map(|kind| Choice { kind, encoded: false });
        return Ok(usual.chain(has_encoder.then_some(main)).collect());
    };
    let choice = |name: &String| match view::named(name) {
        Some(kind) => Ok(Choice { kind, encoded: false }),
        None if name == ENCODER => Ok(Choice { kind: method, encoded: true }),
        None => {
            let known = KINDS.iter().map(|kind| kind.name).chain([ENCODER]).collect::<Vec<&str>>().join(", ");
            Err(error!(Option, "there is no view \"{name}\"; there are {known}"))
        }
    };
    let mut views: Vec<Choice> = names.iter().map(choice).collect::<Result<_>>()?;
    views.sort_by_key(|view| (view.encoded, KINDS.iter().position(|kind| kind.name == view.kind.name)));
    views.dedup_by_key(|view| view.name());
    ensure!(!views.is_empty(), Option, "\"views\" must name at least one view");
    ensure!(
        views.iter().any(|view| view.encoded) == has_encoder,
        Option,
        "the view \"{ENCODER}\" and an encoder go together"
    );
    ensure!(
        !settings.differs_from_default("method") || views.iter().any(|view| view.kind.name == method.name),
        Option,
        "method \"{}\" is not among the views",
        method.name
    );
    ensure!(
        views.len() == 1 || (blends && !views.iter().any(|view| view.kind.is_given)),
        Option,
        "the smoother, operator \"combined\" and a precomputed kernel each take only one view"
    );
    Ok(views)
}

/// Refuses options that none of the views would use.
fn check_views(views: &[Choice], settings: Settings) -> Result<()> {
    let [encoded, given] = [views.iter().all(|view| view.encoded), views[0].kind.is_given];
    let transformed = settings.is_set("transform");
    ensure!(
        !(encoded && transformed),
        Option,
        "an encoder brings its own transform; leave out \"transform\""
    );
    ensure!(
        !(given && (encoded || transformed)),
        Option,
        "a precomputed kernel takes no encoder or transform"
    );
    for name in KINDS.iter().flat_map(|kind| kind.options).filter(|name| settings.is_set(name)) {
        ensure!(
            views.iter().any(|view| view.kind.options.contains(name)),
            Option,
            "method {} does not use the option \"{name}\"",
            listing(views.iter().map(|view| view.kind.name))
        );
    }
    Ok(())
}

/// `adds` says whether the call can add up the panels' kernels.
fn check_panels(views: &[Choice], bags: &Bags, adds: bool) -> Result<()> {
    let refusals = [
        (views.iter().any(|view| view.encoded), "an encoder"),
        (views[0].kind.is_given, "a precomputed kernel"),
        (!adds, "the smoother, like operator \"combined\","),
    ];
    refusals.iter().filter(|(applies, _)| *applies).try_for_each(|(_, what)| bags.require_one_panel(what))?;
    for panel in bags.parts() {
        ensure!(
            views.iter().any(|view| view.kind.suits(&panel)),
            Option,
            "none of the views {} suits the panel \"{}\"; \"kernel\" suits any",
            listing(views.iter().map(Choice::name)),
            panel.panel_name().unwrap_or_default()
        );
    }
    Ok(())
}

fn learner(settings: Settings) -> &'static dyn Learner {
    let named = settings
        .given_texts("views")
        .and_then(|names| view::named(names.first().filter(|_| names.len() == 1)?));
    match settings.given_texts("learner").and_then(|name| learner::named(&name[0])) {
        Some(learner) => learner,
        None if named
            .or(view::named(settings.choice("method")))
            .is_some_and(|kind| kind.prefers_smoother) =>
        {
            &Smoother
        }
        None if settings.is_set("cost") => &Svm,
        None => &Ridge,
    }
}

impl Specification {
    /// Options that the call does not take, such as the map's learner, have their defaults.
    pub(crate) fn new(settings: Settings, bags: &Bags, has_encoder: bool) -> Result<Self> {
        let fits = settings.uses("learner");
        let learner = if fits { learner(settings) } else { &Ridge };
        let operator = match (
            settings.given_texts("operator").map(|name| name[0].as_str()),
            settings.given_numbers("operator_matrix"),
        ) {
            (Some("combined"), Some(rows)) => Operator::Combined(rows),
            (Some("diagonal"), None) => Operator::Diagonal,
            (Some("shared") | None, None) => Operator::Shared,
            _ => return Err(error!(Option, "operator \"combined\" and \"operator_matrix\" go together")),
        };
        let blends = fits && !learner.is_local() && !matches!(operator, Operator::Combined(_));
        let views = views(settings, bags, has_encoder, blends)?;
        check_views(&views, settings)?;
        if bags.has_panels() {
            check_panels(&views, bags, blends || !fits)?;
        }
        let landmark_bags = settings.given_numbers("landmark_bags").map(|count| count[0] as usize);
        let affordable =
            ((RIDGE_WORK / bags.len() as f64).sqrt() as usize).clamp(LANDMARK_BAGS[0], LANDMARK_BAGS[1]);
        let usual = if learner.takes_landmark_bags() && !matches!(operator, Operator::Combined(_)) {
            affordable
        } else {
            bags.len()
        };
        let outers =
            settings.given_texts("outer").map(|texts| texts.iter().map(|text| text.parse()).collect());
        let given = settings.given_numbers("landmarks").map(|count| count[0] as usize);
        let mut landmarks = 0;
        for part in bags.parts().filter(|part| !bags.has_panels() || part.tally().is_none()) {
            part.check_categories_vary()?;
            landmarks = landmarks.max(landmark_count(&part, given)?);
        }
        let specification = Self {
            has_given_landmarks: given.is_some(),
            has_panels: bags.has_panels(),
            view_options: ViewOptions {
                transform: settings.given_texts("transform").map(|name| name[0].clone()),
                cofactors: settings.given_numbers("cofactors"),
                bandwidths: settings.given_numbers("bandwidth"),
                kernel: settings.choice("kernel").parse()?,
                debiased: settings.flag("debiased"),
                landmarks,
                comparison: ComparisonOptions::new(settings),
                bag_count: bags.len(),
                seed: settings.number("seed") as u64,
            },
            views,
            reference_bags: landmark_bags.unwrap_or(usual),
            learner,
            parameters: learner.parameter().and_then(|name| settings.given_numbers(name)),
            outers: outers.transpose()?,
            outer_bandwidths: settings.given_numbers("outer_bandwidth"),
            select: !settings.is_set("select") || settings.flag("select"),
            operator,
        };
        if fits {
            specification.check_learner(settings)?;
            specification.check_outers()?;
        }
        Ok(specification)
    }

    fn check_learner(&self, settings: Settings) -> Result<()> {
        let (learner, name, bags) = (self.learner, self.learner.name(), self.view_options.bag_count);
        if let Some(view) = self.views.iter().find(|view| view.kind.needs_smoother && !learner.is_local()) {
            return Err(error!(
                Option,
                "the {} distance gives no definite kernel, so it needs learner \"smoother\"", view.kind.name
            ));
        }
        let own = [learner.parameter(), learner.takes_landmark_bags().then_some("landmark_bags")];
        for option in ["penalty", "cost", "landmark_bags"] {
            ensure!(
                own.contains(&Some(option)) || !settings.is_set(option),
                Option,
                "learner \"{name}\" does not use \"{option}\""
            );
        }
        ensure!(
            learner.takes_landmark_bags() || bags <= MOST_BAGS_IN_A_SQUARE,
            Memory,
            "learner \"{name}\" takes at most {MOST_BAGS_IN_A_SQUARE} bags, not {bags}; \"ridge\" takes more"
        );
        Ok(())
    }

    fn check_outers(&self) -> Result<()> {
        let (outers, local) = (self.outers.as_deref().unwrap_or_default(), self.learner.is_local());
        let is_curved = |outer: &Kernel| *outer != Kernel::linear();
        ensure!(
            !self.views[0].kind.is_given
                || !(local || self.outer_bandwidths.is_some() || outers.iter().any(is_curved)),
            Option,
            "a precomputed kernel takes no outer kernel, and no smoother"
        );
        ensure!(
            self.outer_bandwidths.is_none() || outers.is_empty() || !outers.iter().all(Kernel::is_fitted),
            Option,
            "the outer kernel has no bandwidth for \"outer_bandwidth\" to set"
        );
        for outer in outers {
            outer.check_outer()?;
            let products = || outer.terms().filter(|term| !term.family.is_radial());
            ensure!(
                !local || products().count() == 0,
                Option,
                "the smoother needs an outer kernel that falls with distance"
            );
            ensure!(
                products().all(|term| term.family == Family::LINEAR)
                    || !self.views.iter().any(|view| view.kind.by_distance),
                Option,
                "the outer kernel {outer} needs inner products, but this method gives distances"
            );
        }
        Ok(())
    }

    /// Gives survival times their learner, and checks the options that depend on the outcome and the confounders.
    pub(super) fn settle(&mut self, outcome: &dyn Outcome, bags: &Bags, settings: Settings) -> Result<()> {
        let (has_classes, has_spells) = (outcome.classes().is_some(), outcome.spells().is_some());
        if has_spells && self.learner.name() == Ridge.name() && settings.given_texts("learner").is_none() {
            self.learner = &Cox;
        }
        let (name, outputs) = (self.learner.name(), outcome.targets().ncols());
        ensure!(
            has_spells == self.learner.fits_spells(),
            Option,
            "survival times and learner \"cox\" go together"
        );
        ensure!(
            has_classes || !self.learner.only_classifies(),
            Option,
            "the SVM only classifies, and takes one column of classes; other labels use learner \"ridge\""
        );
        let regresses = !has_classes && name == Ridge.name();
        ensure!(
            matches!(self.operator, Operator::Shared) || regresses,
            Option,
            "that \"operator\" needs a ridge regression"
        );
        ensure!(
            bags.confounders().is_empty()
                || (self.learner.takes_confounders() && !matches!(self.operator, Operator::Combined(_))),
            Option,
            "confounders need learner \"ridge\" or \"cox\", and no operator \"combined\""
        );
        let (Operator::Combined(entries), bags) = (&self.operator, self.view_options.bag_count) else {
            return Ok(());
        };
        ensure!(
            bags * outputs <= MOST_COMBINED_ROWS && self.reference_bags >= bags,
            Memory,
            "operator \"combined\" takes at most {MOST_COMBINED_ROWS} bags x outputs and no landmark bags; there are {bags} x {outputs}"
        );
        let (values, kernels) = (entries.len(), self.outers.as_ref().map_or(1, Vec::len));
        ensure!(
            values.is_multiple_of(outputs),
            Option,
            "\"operator_matrix\" has {values} values, which is not rows of {outputs} outputs"
        );
        let rows = values / outputs;
        ensure!(
            kernels == 1 || kernels == rows,
            Option,
            "there are {kernels} outer kernels for the {rows} rows of \"operator_matrix\""
        );
        let bandwidths = self.outer_bandwidths.as_ref().map_or(1, Vec::len);
        ensure!(bandwidths == 1, Option, "operator \"combined\" takes one \"outer_bandwidth\"");
        ensure!(
            !self.views[0].kind.is_given,
            Option,
            "operator \"combined\" needs definite kernels, so it takes no precomputed one"
        );
        Ok(())
    }

    /// The default model of just one view, with these approximations and this seed.
    pub(crate) fn alone(&self, kind: &'static Kind) -> Self {
        let view_options =
            ViewOptions { transform: None, cofactors: None, bandwidths: None, ..self.view_options.clone() };
        Self {
            views: vec![Choice { kind, encoded: false }],
            view_options,
            has_given_landmarks: self.has_given_landmarks,
            has_panels: self.has_panels,
            reference_bags: self.reference_bags.min(LANDMARK_BAGS[1]),
            learner: if self.learner.fits_spells() { self.learner } else { &Ridge },
            parameters: None,
            outers: None,
            outer_bandwidths: None,
            select: true,
            operator: Operator::Shared,
        }
    }

    /// Whether its cohort holds the very view that the one made by [`Self::alone`] would fit. Only profiles use none of
    /// the options that the two differ in.
    pub(crate) fn includes(&self, alone: &Self) -> bool {
        let Choice { kind, .. } = alone.views[0];
        kind.is_baseline
            && self.reference_bags == alone.reference_bags
            && self.views.iter().any(|view| view.name() == kind.name)
    }

    /// With the views and the options that suit one panel of the whole cohort.
    pub(super) fn for_panel(&self, panel: &Bags) -> Result<Self> {
        let mut own = self.clone();
        own.views.retain(|view| view.kind.suits(panel));
        let options = &mut own.view_options;
        if !self.has_given_landmarks || panel.tally().is_some() {
            options.landmarks = options.landmarks.min(landmark_count(panel, None)?);
        }
        if !panel.has_coordinates() {
            (options.transform, options.cofactors, options.bandwidths) = (None, None, None);
            options.kernel = Kernel::linear();
        }
        Ok(own)
    }

    /// Whether the model is a blend of all the kernels that it tries, and not the best of them.
    pub(super) fn blends(&self) -> bool {
        self.views.len() > 1
            || self.has_panels
            || (self.outers.is_none() && self.outer_bandwidths.is_none() && !self.learner.is_local())
    }

    /// How many matrices of bags × reference bags a fit holds at once. A blend of weighted views has a cross-fitted copy.
    pub(super) fn kernel_matrices(&self) -> usize {
        1 + usize::from(self.select && self.views.len() > 1)
    }

    /// Whether any kernel between the bags of a view of this kind is not linear.
    pub(super) fn bends(&self, kind: &Kind) -> bool {
        self.outers
            .as_ref()
            .map_or(!kind.bandwidths.is_empty(), |outers| outers.iter().any(|outer| !outer.is_linear()))
    }
}
