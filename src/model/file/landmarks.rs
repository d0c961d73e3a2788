//! The entries of saved landmarks, alone or in a model. Their whitening is made again after loading.

use super::Part;
use super::container::{Reader, Writer};
use super::pieces::{read_kernels, read_transform, require, write_kernels, write_matrix, write_transform};
use crate::bags::Bags;
use crate::gram::landmarks::{Landmarks, MOST_LANDMARKS};
use crate::model::landmark_kernel::{LandmarkKernel, LandmarkView};
use crate::runtime::Result;

impl Part for Landmarks {
    const KIND: &str = "landmarks";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        writer.names(format!("{at}features"), self.points.feature_names());
        write_kernels(writer, at, &self.kernels);
        write_matrix(writer, format!("{at}points"), &self.points.to_points()?)
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let name = format!("{at}points");
        let points = reader.matrix::<f64>(&name, None, None)?;
        require((1..=MOST_LANDMARKS).contains(&points.nrows()), &name)?;
        let features = reader.names(&format!("{at}features"), Some(points.ncols()))?;
        Ok(Self::new(Bags::of_single_points(points, features), read_kernels(reader, at, 1..=64)?))
    }
}

impl Part for LandmarkKernel {
    const KIND: &str = "landmark kernel";

    fn write_part(&self, writer: &mut Writer, at: &str) -> Result<()> {
        for (index, view) in self.views.iter().enumerate() {
            let at = format!("{at}view{index}.");
            write_transform(writer, &at, &view.transform)?;
            view.landmarks.write_part(writer, &at)?;
            writer.list(format!("{at}weights"), &view.weights)?;
            writer.list(format!("{at}own_values"), &view.own_values)?;
        }
        writer.text(format!("{at}estimator"), if self.debiased { "debiased" } else { "plain" });
        write_matrix(writer, format!("{at}embeddings"), &self.references)
    }

    fn read_part(reader: &Reader, at: &str) -> Result<Self> {
        let view = |at: String| {
            let landmarks = Landmarks::read_part(reader, &at)?;
            let weights = reader.list(&format!("{at}weights"), Some(landmarks.kernels.len()))?;
            require(weights.iter().all(|&weight| weight >= 0.0), &at)?;
            Ok(LandmarkView {
                transform: read_transform(reader, &at, landmarks.points.dim())?,
                own_values: reader.list(&format!("{at}own_values"), Some(weights.len()))?,
                landmarks,
                weights,
            })
        };
        let views: Vec<LandmarkView> =
            reader.numbered(&format!("{at}view"), "weights").map(view).collect::<Result<_>>()?;
        let name = format!("{at}embeddings");
        let kernel = Self {
            views,
            references: reader.matrix(&name, None, None)?,
            debiased: reader.text(&format!("{at}estimator"))? == "debiased",
        };
        let same_features = kernel
            .views
            .windows(2)
            .all(|pair| pair[0].landmarks.points.dim() == pair[1].landmarks.points.dim());
        require(same_features && kernel.references.ncols() == kernel.width(), &name).map(|()| kernel)
    }
}
