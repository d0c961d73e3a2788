//! Every option: its name, range, default and documentation. `docs/options.md` is printed from here.

mod model;
mod row;

use std::collections::BTreeSet;
use std::fmt::Write;

use row::Kind::{self, Choice, Flag, Kernel, Names, Real, Reals, Whole, Wholes};
pub(super) use row::is_auto;
use row::{Spec, spec};

use super::{Error, Result, Value, error};

/// A group of calls that take the same options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Call {
    Context,
    Bags,
    CountBags,
    Panels,
    FitKernel,
    Gram,
    Distances,
    FitComparison,
    Compare,
    Grams,
    SelfTerms,
    GramBackward,
    FitLandmarks,
    Embed,
    Diagnostics,
    EntropyLoss,
    FitEncoder,
    ResumeEncoder,
    Encode,
    /// Not a call: the options that all calls which compare bags as a model does have in common.
    Represent,
    FitModel,
    CrossValidate,
    Predict,
    Fitted,
    Assess,
    Explain,
    Importance,
    FindPopulations,
    AssignPopulations,
    Outliers,
    Map,
    TestBags,
    TestGroups,
}

const CALLS: &[Call] = &[
    Call::Context,
    Call::Bags,
    Call::CountBags,
    Call::Panels,
    Call::FitKernel,
    Call::Gram,
    Call::Distances,
    Call::FitComparison,
    Call::Compare,
    Call::Grams,
    Call::SelfTerms,
    Call::GramBackward,
    Call::FitLandmarks,
    Call::Embed,
    Call::Diagnostics,
    Call::EntropyLoss,
    Call::FitEncoder,
    Call::ResumeEncoder,
    Call::Encode,
    Call::Represent,
    Call::FitModel,
    Call::CrossValidate,
    Call::Predict,
    Call::Fitted,
    Call::Assess,
    Call::Explain,
    Call::Importance,
    Call::FindPopulations,
    Call::AssignPopulations,
    Call::Outliers,
    Call::Map,
    Call::TestBags,
    Call::TestGroups,
];

const PRECISION: Spec = spec(
    "precision",
    Choice(&["auto", "double", "fast"]),
    "auto",
    "The error allowed in pair sums: 2e-6, 1e-12 or 1e-3.",
);
const TOLERANCE: Spec = spec(
    "tolerance",
    Real(0.0, 1.0),
    "0",
    "The relative Frobenius error allowed in D, the squared distances. Above 0, landmarks are used where they pay.",
);
const LANDMARK_SEED: Spec =
    spec("seed", Whole(0.0, 9_007_199_254_740_991.0), "0", "Seeds the choice of landmarks.");
const OBJECTIVE: Spec = spec(
    "objective",
    Choice(&["mdke", "variance"]),
    "mdke",
    "Maximise the kernel entropy of the bags, or their distributional variance.",
);
const LOGDET_DOC: &str = "The weight ε of the log-determinant term. Above 0, `mdke` is MDKE-R.";

#[rustfmt::skip]
const CONTEXT: &[Spec] = &[
    spec("threads", Whole(0.0, 1024.0), "0", "Threads, the caller's included. 0 is one for each available core, but no more than `OMP_NUM_THREADS`, `RAYON_NUM_THREADS` or `SLURM_CPUS_PER_TASK` says, and two while R checks a package."),
    spec("device", Choice(&["auto", "cpu", "cuda"]), "auto", "Where pair sums and training run. `auto` is the CPU."),
    spec("instruction_set", Choice(&["auto", "avx512", "avx2", "neon", "portable"]), "auto",
         "The CPU's vector code. `auto` is the widest that it has."),
    spec("index_base", Whole(0.0, 1.0), "0", "The number that messages give to the first bag, row or column."),
];

#[rustfmt::skip]
const BAGS: &[Spec] = &[
    spec("feature_names", Names, "none", "One name for each column. Named features are matched by name."),
    spec("bag_names", Names, "none", "One name for each bag. Bags grouped by id are named by their ids."),
    spec("bag_level_features", Choice(&["keep", "drop", "drop_time", "drop_named"]), "keep",
         "`drop` leaves out, with a warning, columns that vary between bags but never within one, while others do, columns that just number the rows, and a column named time, in any case, that never falls within a bag. `drop_time` leaves out only the last kind. `drop_named` is `drop` if the columns have names, and else `drop_time`."),
    spec("text_features", Names, "none",
         "The `feature_names` of columns whose numbers only stand for text. Each becomes a 0/1 feature for each of its `text_levels`, named `column=level` ([data.md](data.md)). One that never varies within a bag is left out with a warning, unless there are `text_levels` and `bag_level_features` is `keep`."),
    spec("text_levels", Names, "none",
         "The texts that the numbers 0, 1, 2 and so on stand for, in one list for all `text_features`. A text may be repeated or unused. Missing text is NaN."),
    spec("max_levels", Whole(1.0, 1e5), "200", "The most different texts in a column. More are taken for ids, and are an error."),
    spec("missing", Choice(&["error", "drop_points", "impute", "drop_features"]), "error",
         "What to do about NaN: leave out the points that have one, fill it in from a similar point of the same bag, or leave out the columns that have one. Each gives a warning."),
];

#[rustfmt::skip]
const COUNT_BAGS: &[Spec] = &[
    spec("item_names", Names, "none", "One name for each item. Named items are matched by name."),
    spec("bag_names", Names, "none", "One name for each bag. Bags given by id are named by their ids."),
    spec("feature_names", Names, "none", "One name for each column of the item coordinates."),
];

#[rustfmt::skip]
const PANELS: &[Spec] = &[
    spec("missing", Choice(&["error", "drop_bags"]), "error",
         "What to do about bags that some panel lacks. `drop_bags` leaves them out, with a warning."),
];

#[rustfmt::skip]
const DISTANCE: &[Spec] = &[
    PRECISION,
    TOLERANCE,
    LANDMARK_SEED,
    spec("squared", Flag, "0", "Return D, the squared distance, instead of its root."),
    spec("debiased", Flag, "0", "Remove the part of D that comes from bag size. D can then be negative; its root is clamped at 0."),
];

#[rustfmt::skip]
const COMPARISON: &[Spec] = &[
    spec("directions", Whole(1.0, 1e6), "128", "The random directions of a sliced Wasserstein distance."),
    spec("components", Whole(1.0, 1024.0), "8", "The Gaussians in the mixture behind Fisher vectors."),
    spec("width", Real(1e-99, 1e99), "auto", "The standard deviation that density smoothing gives each point. `auto` is Scott's rule."),
    model::SEED,
];

#[rustfmt::skip]
const COMPARE: &[Spec] = &[
    PRECISION,
    spec("squared", Flag, "0",
         "Return the D for which exp(−D/2σ²) is the method's kernel: the squared distance, or SW₁ itself."),
];

#[rustfmt::skip]
const DIAGNOSTICS: &[Spec] = &[
    Spec { default: "double", ..PRECISION },
    spec("orders", Reals(0.0, f64::INFINITY), "2",
         "The orders of the Rényi entropies: 0 is the logarithm of the rank, 1 is von Neumann's, and 2 is what training maximises."),
];

#[rustfmt::skip]
const FIT_LANDMARKS: &[Spec] = &[
    spec("landmarks", Whole(1.0, 2048.0), "512", "The length of an embedding, or the number of points if that is less."),
    LANDMARK_SEED,
];

const FIT_KERNEL: &[Spec] =
    &[spec("kernel", Kernel, "gaussian", "The kernel whose missing bandwidths are chosen.")];

const ENTROPY_LOSS: &[Spec] = &[PRECISION, OBJECTIVE, spec("logdet", Real(0.0, 1e6), "0", LOGDET_DOC)];

const WHEN_STOPPED: Spec = spec(
    "when_stopped",
    Choice(&["fail", "keep"]),
    "fail",
    "With `keep`, a call that is cancelled while it trains succeeds, and returns the encoder so far.",
);

const RESUME_ENCODER: &[Spec] = &[
    spec(
        "steps",
        Whole(0.0, 1e7),
        "auto",
        "The total number of steps to reach. `auto` is the number last asked for.",
    ),
    WHEN_STOPPED,
];

#[rustfmt::skip]
const FIT_ENCODER: &[Spec] = &[
    spec("precision", Choice(&["auto", "double", "fast"]), "fast", "The error allowed in training's pair sums: 2e-6, 1e-12 or 1e-3."),
    OBJECTIVE,
    spec("encoder", Choice(&["auto", "network", "table"]), "auto", "`auto` is a table for count bags, and a network for points."),
    spec("preset", Choice(&["default", "paper"]), "default", "What each `auto` below stands for; [encoders.md](encoders.md) has the values."),
    spec("logdet", Real(0.0, 1e6), "auto", LOGDET_DOC),
    spec("transform", Choice(&["rank", "standardise", "none"]), "rank", "How features are scaled before a network."),
    spec("hidden", Wholes(1.0, 4096.0), "64", "The width of each hidden ReLU layer of a network. An empty list gives a linear map."),
    spec("outputs", Whole(2.0, 1024.0), "auto", "The dimension of the encoded points."),
    spec("kernel", Kernel, "gaussian", "The kernel between encoded points."),
    spec("bandwidth", Real(1e-3, 1e3), "auto", "σ wherever `kernel` lacks one."),
    spec("outer", Kernel, "gaussian", "The kernel between bags."),
    spec("outer_bandwidth", Real(1e-3, 1e3), "auto", "σ wherever `outer` lacks one."),
    spec("steps", Whole(0.0, 1e7), "auto", "Adam steps."),
    spec("learning_rate", Real(1e-9, 10.0), "auto", "Adam's step size."),
    spec("batch_bags", Whole(2.0, 4096.0), "auto", "Bags in each step, or all of them if there are fewer."),
    spec("batch_points", Whole(1.0, 1e6), "auto",
         "Points drawn from each bag in each step, or all of them if it has fewer. With `auto`, a table on up to 1,024 items trains exactly."),
    spec("seed", Whole(0.0, 9_007_199_254_740_991.0), "0", "Seeds the initial weights and the batches."),
    spec("diagnostics_every", Whole(0.0, 1e7), "20", "Steps between records of the batch's spectrum and variance. 0 records none."),
    WHEN_STOPPED,
];

impl Call {
    fn row(self) -> (&'static str, &'static [Spec]) {
        match self {
            Self::Context => ("context", CONTEXT),
            Self::Bags => ("bags", BAGS),
            Self::CountBags => ("count_bags", COUNT_BAGS),
            Self::Panels => ("panels", PANELS),
            Self::FitKernel => ("fit_kernel", FIT_KERNEL),
            Self::Gram => ("gram", &[PRECISION, TOLERANCE, LANDMARK_SEED]),
            Self::Grams => ("grams", &[PRECISION]),
            Self::SelfTerms => ("self_terms", &[PRECISION]),
            Self::GramBackward => ("gram_backward", &[PRECISION]),
            Self::FitLandmarks => ("fit_landmarks", FIT_LANDMARKS),
            Self::Embed => ("embed", &[PRECISION]),
            Self::Distances => ("distances", DISTANCE),
            Self::FitComparison => ("fit_comparison", COMPARISON),
            Self::Compare => ("compare", COMPARE),
            Self::Diagnostics => ("diagnostics", DIAGNOSTICS),
            Self::EntropyLoss => ("entropy_loss", ENTROPY_LOSS),
            Self::FitEncoder => ("fit_encoder", FIT_ENCODER),
            Self::ResumeEncoder => ("resume_encoder", RESUME_ENCODER),
            Self::Encode => ("encode", &[]),
            Self::Represent => ("representation", model::REPRESENT),
            Self::FitModel => ("fit_model", model::FIT_MODEL),
            Self::CrossValidate => ("cross_validate", model::CROSS_VALIDATE),
            Self::Predict => ("predict", model::PREDICT),
            Self::Fitted => ("fitted", model::FITTED),
            Self::Assess => ("assess", model::ASSESS),
            Self::Explain => ("explain", &[PRECISION]),
            Self::Importance => ("feature_importance", model::IMPORTANCE),
            Self::FindPopulations => ("find_populations", model::FIND_POPULATIONS),
            Self::AssignPopulations => ("assign_populations", &[]),
            Self::Outliers => ("outliers", model::OUTLIERS),
            Self::Map => ("map_bags", model::MAP),
            Self::TestBags => ("test_bags", model::TEST_BAGS),
            Self::TestGroups => ("test_groups", model::TEST_GROUPS),
        }
    }

    /// The call whose options this one takes too.
    fn parent(self) -> Option<Self> {
        match self {
            Self::FitModel | Self::Map | Self::TestBags => Some(Self::Represent),
            Self::TestGroups => Some(Self::TestBags),
            Self::Represent => Some(Self::FitComparison),
            Self::CrossValidate => Some(Self::FitModel),
            Self::Fitted => Some(Self::Predict),
            _ => None,
        }
    }

    fn specs(self) -> impl Iterator<Item = &'static Spec> {
        std::iter::successors(Some(self), |call| call.parent()).flat_map(|call| call.row().1)
    }

    pub(crate) fn name(self) -> &'static str {
        self.row().0
    }

    pub(super) fn option(self, name: &str) -> Option<&'static Spec> {
        self.specs().find(|spec| spec.name == name)
    }

    pub(super) fn usage(self) -> String {
        let names: Vec<&str> = self.specs().map(|spec| spec.name).collect();
        format!(
            "{} takes {}",
            self.name(),
            if names.is_empty() { "no options".into() } else { names.join(", ") }
        )
    }
}

/// The table's own copy of `name`, if some call accepts `value` under it.
pub(super) fn admit(name: &str, value: &Value) -> Result<&'static str> {
    let mut refusal = None;
    for spec in CALLS.iter().filter_map(|call| call.option(name)) {
        match spec.check(value) {
            Ok(()) => return Ok(spec.name),
            Err(error) => refusal = Some(error),
        }
    }
    Err(refusal.unwrap_or_else(|| unknown(name)))
}

/// The call is not known yet, so this offers the few names of any call that share most pairs of letters with `name`.
fn unknown(name: &str) -> Error {
    const OFFERED: usize = 3;
    let names: BTreeSet<&str> = CALLS.iter().flat_map(|call| call.row().1).map(|spec| spec.name).collect();
    let pairs = |text: &str| text.bytes().zip(text.bytes().skip(1)).collect::<BTreeSet<_>>();
    let given = pairs(&name.to_lowercase());
    let likeness = |known: &str| {
        let known = pairs(known);
        200 * known.intersection(&given).count() / (known.len() + given.len())
    };
    let mut near: Vec<&str> = names.into_iter().filter(|known| likeness(known) >= 40).collect();
    near.sort_by_key(|known| std::cmp::Reverse(likeness(known)));
    near.truncate(OFFERED);
    let hint = if near.is_empty() { String::new() } else { format!(" (similar: {})", super::listing(near)) };
    error!(Option, "there is no option \"{name}\"{hint}; the manual's page of options lists them all")
}

/// The manual's page of options, as Markdown.
pub fn options_manual() -> String {
    let mut page = String::from(
        "# Options\n\nEvery interface passes settings by these names. A bad value, or a name that the call does not use, \
         is an error.\n`make generated` prints this page from `src/runtime/option_table.rs`.\n",
    );
    for call in CALLS.iter().filter(|call| !call.row().1.is_empty()) {
        let (name, specs) = call.row();
        let also = call.parent().map_or_else(String::new, |parent| {
            format!("It also takes the options of [{0}](#{0}).\n\n", parent.name())
        });
        let _ = write!(
            page,
            "\n## {name}\n\n{also}| option | values | default | meaning |\n| --- | --- | --- | --- |\n"
        );
        for spec in specs {
            let _ = writeln!(
                page,
                "| `{}` | {} | {} | {} |",
                spec.name,
                spec.valid_values(),
                spec.default,
                spec.doc
            );
        }
    }
    page
}
