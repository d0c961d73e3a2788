//! Kernels are saved as text.

use super::Kernel;
use crate::persist::{Reader, Writer, malformed};
use crate::runtime::Result;

impl Kernel {
    pub(crate) fn write_all(writer: &mut Writer, at: &str, kernels: &[Kernel]) {
        writer
            .names(format!("{at}kernels"), Some(&kernels.iter().map(Kernel::to_string).collect::<Vec<_>>()));
    }

    pub(crate) fn read_all(
        reader: &Reader,
        at: &str,
        count: std::ops::RangeInclusive<usize>,
    ) -> Result<Vec<Kernel>> {
        let name = format!("{at}kernels");
        let texts = reader
            .names(&name, None)?
            .filter(|texts| count.contains(&texts.len()))
            .ok_or_else(|| malformed(&name))?;
        texts
            .iter()
            .map(|text| text.parse().ok().filter(Kernel::is_fitted).ok_or_else(|| malformed(&name)))
            .collect()
    }
}
