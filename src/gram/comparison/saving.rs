//! The entries of a saved comparison.

use crate::gram::comparison::{Comparison, Method, Mixture};
use crate::persist::{Part, Reader, Writer, malformed, require};
use crate::runtime::Result;

impl Part for Comparison {
    const KIND: &str = "comparison";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.text(format!("{at}method"), self.name());
        writer.indices(format!("{at}dim"), [self.dim])?;
        writer.names(format!("{at}features"), self.features.as_deref());
        match &self.method {
            Method::Sliced { directions, .. } => writer.array(format!("{at}directions"), directions),
            Method::Fisher(mixture) => {
                writer.list(format!("{at}component_weights"), &mixture.weights.to_vec())?;
                writer.array(format!("{at}component_means"), &mixture.means)?;
                writer.array(format!("{at}component_deviations"), &mixture.deviations)
            }
            Method::Density { width } => writer.list(format!("{at}width"), &[*width]),
            Method::Hausdorff => Ok(()),
        }
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let dim = reader.indices(&format!("{at}dim"), Some(1), usize::MAX)?[0];
        require(dim > 0, &format!("{at}dim"))?;
        let matrix = |name: &str, rows, columns, positive: bool| {
            let name = format!("{at}{name}");
            let matrix = reader.matrix::<f64>(&name, rows, Some(columns))?;
            require(!matrix.is_empty() && matrix.iter().all(|&value| value > 0.0 || !positive), &name)
                .map(|()| matrix)
        };
        let name = format!("{at}method");
        let method = match reader.text(&name)? {
            sliced @ ("sliced_wasserstein1" | "sliced_wasserstein2") => Method::Sliced {
                directions: matrix("directions", None, dim, false)?,
                quadratic: sliced == "sliced_wasserstein2",
            },
            "fisher" => {
                let weights = matrix("component_weights", None, 1, true)?.column(0).to_owned();
                Method::Fisher(Mixture {
                    means: matrix("component_means", Some(weights.len()), dim, false)?,
                    deviations: matrix("component_deviations", Some(weights.len()), dim, true)?,
                    weights,
                })
            }
            "density" => Method::Density { width: matrix("width", Some(1), 1, true)?[(0, 0)] },
            "hausdorff" => Method::Hausdorff,
            _ => return Err(malformed(&name)),
        };
        Ok(Self { method, dim, features: reader.names(&format!("{at}features"), Some(dim))? })
    }
}
