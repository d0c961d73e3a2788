use ndarray::Array2;

use super::{Context, held_pair};
use crate::bags::Bags;
use crate::gram::comparison::{Comparison, ComparisonOptions};
use crate::gram::{PairSums, diagnostics};
use crate::kernel::Kernel;
use crate::runtime::{Call, Options, Report, Result};

impl Context {
    /// Fits a distance between bags: `sliced_wasserstein1`, `sliced_wasserstein2`, `fisher`, `density` or `hausdorff`.
    pub fn fit_comparison(&self, bags: &Bags, method: &str, options: &Options) -> Result<Comparison> {
        self.run(Call::FitComparison, options, |engine, settings| {
            Comparison::fit(
                engine,
                &bags.held(engine.job)?,
                method,
                &ComparisonOptions::for_method(method, settings)?,
            )
        })
    }

    /// The distances between the bags of `a` and those of `b`, or of `a` again.
    /// Named features are matched to those that the comparison was fitted on.
    pub fn compare(
        &self,
        comparison: &Comparison,
        a: &Bags,
        b: Option<&Bags>,
        options: &Options,
    ) -> Result<Array2<f64>> {
        self.run(Call::Compare, options, |engine, settings| {
            let (a, b) = held_pair(engine.job, a, b)?;
            let squared = comparison.squared_distances(engine, &a, b.as_ref())?;
            Ok(if settings.flag("squared") { squared } else { comparison.roots(squared) })
        })
    }

    /// How distinct the bags are with `inner` between points and `outer` between bags: the `spectrum` of K/tr K,
    /// its `entropy` of each of the `orders`, the distributional `variance`, and more that `docs/kernels.md` lists.
    /// A bandwidth that `outer` lacks is the median distance between the bags.
    pub fn diagnostics(
        &self,
        inner: &Kernel,
        outer: &Kernel,
        bags: &Bags,
        options: &Options,
    ) -> Result<Report> {
        outer.check_outer()?;
        let done = self.run_reported(Call::Diagnostics, options, |engine, settings, report| {
            let bags = &bags.held(engine.job)?;
            let gram = PairSums::new(engine, std::slice::from_ref(inner), bags, None)?.gram()?;
            let orders = settings.numbers("orders").expect("the option has a numeric default");
            diagnostics::diagnose(engine.job, bags, &gram, [inner, outer], &orders, report)
        });
        Ok(done?.report)
    }
}
