use super::Context;
use crate::bags::Bags;
use crate::gram::{PairSums, diagnostics};
use crate::kernel::Kernel;
use crate::runtime::{Call, Options, Report, Result};

impl Context {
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
            let gram = PairSums::new(engine, std::slice::from_ref(inner), bags, None)?.gram()?;
            let orders = settings.numbers("orders").expect("the option has a numeric default");
            diagnostics::diagnose(engine.job, bags, &gram, [inner, outer], &orders, report)
        });
        Ok(done?.report)
    }
}
