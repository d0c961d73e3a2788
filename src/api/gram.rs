use ndarray::{Array2, ArrayView2};

use super::{Context, held_pair};
use crate::bags::Bags;
use crate::encoder::Objective;
use crate::gram::landmarks::{Plan, Wanted};
use crate::gram::{PairSums, kernels_at, squared_distances};
use crate::kernel::Kernel;
use crate::runtime::{Call, Options, Reported, Result, ensure, error, memory};

/// The gradient of a function of a Gram matrix, shaped like the points that the bags were made from.
#[derive(Clone, Debug)]
pub struct Gradients {
    /// In the points of `a`.
    pub a: Array2<f64>,
    /// In the points of `b`, if there was one.
    pub b: Option<Array2<f64>>,
}

/// The result of [`Context::entropy_loss`].
#[derive(Clone, Debug)]
pub struct EntropyLoss {
    /// The objective's value.
    pub loss: f64,
    /// Its gradient in the points, if it was asked for.
    pub gradient: Option<Array2<f64>>,
}

/// The columns of `a` that hold the features of `b`.
fn shared_columns(a: &Bags, b: Option<&Bags>) -> Result<Vec<usize>> {
    let b = b.unwrap_or(a);
    b.require_one_panel("this call")?;
    a.find_features(b.feature_names(), b.dim(), "the other bags")
}

fn aligned(a: &Bags, b: Option<&Bags>) -> Result<Bags> {
    let b = b.unwrap_or(a);
    b.require_one_panel("this call")?;
    a.matched(b.feature_names(), b.dim(), "the other bags")
}

impl Context {
    /// The option `kernel`, Gaussian by default, with any bandwidth that it lacks set to half
    /// the median distance between the distinct points of `bags`.
    pub fn fit_kernel(&self, bags: &Bags, options: &Options) -> Result<Kernel> {
        self.run(Call::FitKernel, options, |engine, settings| {
            Ok(kernels_at(engine.job, &settings.choice("kernel").parse()?, &bags.held(engine.job)?, &[0.5])?
                .remove(0))
        })
    }

    /// G_ij = Σ w w k between the bags of `a` and those of `b`, or of `a` again.
    /// Named features of `a` are matched to those of `b`. It is exact unless the option `tolerance` is set; the
    /// report has the `route`, the number of `landmarks` and the `estimated_error`.
    pub fn gram(&self, kernel: &Kernel, a: &Bags, b: Option<&Bags>, options: &Options) -> Result<Reported> {
        self.run_reported(Call::Gram, options, |engine, settings, report| {
            let (a, b) = held_pair(engine.job, a, b)?;
            let (a, b) = (&aligned(&a, b.as_ref())?, b.as_ref());
            let exact = || PairSums::new(engine, std::slice::from_ref(kernel), a, b)?.gram();
            Plan { engine, kernel, a, b, wanted: Wanted::Gram }.run(settings, report, exact)
        })
    }

    /// The exact [`Self::gram`] for each of several kernels, in one pass over the pairs of points.
    pub fn grams(
        &self,
        kernels: &[Kernel],
        a: &Bags,
        b: Option<&Bags>,
        options: &Options,
    ) -> Result<Reported<Vec<Array2<f64>>>> {
        ensure!(
            (1..=64).contains(&kernels.len()),
            Argument,
            "one pass takes 1 to 64 kernels, not {}",
            kernels.len()
        );
        self.run_reported(Call::Grams, options, |engine, _, _| {
            let (a, b) = held_pair(engine.job, a, b)?;
            PairSums::new(engine, kernels, &aligned(&a, b.as_ref())?, b.as_ref())?.grams()
        })
    }

    /// G_ii for each bag, without the rest of the matrix.
    pub fn self_terms(&self, kernel: &Kernel, bags: &Bags, options: &Options) -> Result<Reported<Vec<f64>>> {
        self.run_reported(Call::SelfTerms, options, |engine, _, _| {
            Ok(PairSums::new(engine, std::slice::from_ref(kernel), &bags.held(engine.job)?, None)?
                .self_terms()?
                .remove(0))
        })
    }

    /// The maximum mean discrepancy √(G_ii + G_jj − 2G_ij) between the bags of `a` and those of `b`, or of `a`.
    pub fn distances(
        &self,
        kernel: &Kernel,
        a: &Bags,
        b: Option<&Bags>,
        options: &Options,
    ) -> Result<Reported> {
        self.run_reported(Call::Distances, options, |engine, settings, report| {
            let (a, b) = held_pair(engine.job, a, b)?;
            let (a, b, debiased) = (&aligned(&a, b.as_ref())?, b.as_ref(), settings.flag("debiased"));
            let plan = Plan { engine, kernel, a, b, wanted: Wanted::SquaredDistances { debiased } };
            let squared = plan.run(settings, report, || squared_distances(engine, kernel, a, b, debiased))?;
            Ok(if settings.flag("squared") {
                squared
            } else {
                squared.mapv_into(|value| value.max(0.0).sqrt())
            })
        })
    }

    /// The gradient of Σ_ij upstream_ij G_ij in the points, where G is what [`Self::gram`] returns.
    pub fn gram_backward(
        &self,
        kernel: &Kernel,
        a: &Bags,
        b: Option<&Bags>,
        upstream: ArrayView2<f64>,
        options: &Options,
    ) -> Result<Reported<Gradients>> {
        let (shape, (rows, columns)) = ((a.len(), b.unwrap_or(a).len()), upstream.dim());
        ensure!(
            (rows, columns) == shape,
            Argument,
            "the upstream gradient is {rows} x {columns}, but the Gram is {} x {}",
            shape.0,
            shape.1
        );
        self.run_reported(Call::GramBackward, options, |engine, _, _| {
            if let Some(((row, column), _)) = upstream.indexed_iter().find(|(_, value)| !value.is_finite()) {
                let row = engine.job.position(row);
                let column = engine.job.position(column);
                return Err(error!(
                    Data,
                    "the upstream gradient at row {row}, column {column} is not finite"
                ));
            }
            let (a, b) = held_pair(engine.job, a, b)?;
            let (a, b) = (&a, b.as_ref());
            let used = shared_columns(a, b)?;
            let mut gradients =
                PairSums::new(engine, std::slice::from_ref(kernel), &a.select_features(&used)?, b)?
                    .gradients(upstream)?;
            Ok(Gradients {
                b: b.map(|b| b.in_caller_order(gradients.remove(1))).transpose()?,
                a: a.in_caller_order(spread_columns(gradients.remove(0), &used, a.dim())?)?,
            })
        })
    }

    /// The training objective of the points as given, with its gradient in them if `with_gradient`.
    /// The report has the `entropy` of the bags.
    pub fn entropy_loss(
        &self,
        inner: &Kernel,
        outer: &Kernel,
        bags: &Bags,
        with_gradient: bool,
        options: &Options,
    ) -> Result<Reported<EntropyLoss>> {
        self.run_reported(Call::EntropyLoss, options, |engine, settings, report| {
            let (objective, bags) = (Objective::new(outer.clone(), settings)?, &bags.held(engine.job)?);
            let found = crate::encoder::loss(engine, &objective, inner, bags, with_gradient)?;
            report.add_numbers("entropy", [found.entropy]);
            let gradient = found.gradient.map(|gradient| bags.in_caller_order(gradient)).transpose()?;
            Ok(EntropyLoss { loss: found.loss, gradient })
        })
    }
}

/// Undoes a selection of features. Those left out get zeros.
fn spread_columns(selected: Array2<f64>, columns: &[usize], dim: usize) -> Result<Array2<f64>> {
    if columns.iter().copied().eq(0..dim) {
        return Ok(selected);
    }
    let mut spread = memory::matrix(selected.nrows(), dim, "the gradient")?;
    columns
        .iter()
        .zip(selected.columns())
        .for_each(|(&column, values)| spread.column_mut(column).assign(&values));
    Ok(spread)
}
