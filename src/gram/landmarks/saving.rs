//! The entries of saved landmarks, alone or in a model. Their whitening is made again after loading.

use crate::bags::Bags;
use crate::gram::landmarks::{Landmarks, MOST_LANDMARKS};
use crate::kernel::Kernel;
use crate::persist::{Part, Reader, Writer, require};
use crate::runtime::Result;

impl Part for Landmarks {
    const KIND: &str = "landmarks";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}features"), self.points.feature_names());
        Kernel::write_all(writer, at, &self.kernels);
        writer.array(format!("{at}points"), &self.points.to_points()?)
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let name = format!("{at}points");
        let points = reader.matrix::<f64>(&name, None, None)?;
        require((1..=MOST_LANDMARKS).contains(&points.nrows()), &name)?;
        let features = reader.names(&format!("{at}features"), Some(points.ncols()))?;
        Ok(Self::new(Bags::of_single_points(points, features), Kernel::read_all(reader, at, 1..=64)?))
    }
}
